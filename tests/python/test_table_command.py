"""`warpset-table`, from files to files."""

import csv
import gzip
import hashlib
import importlib
import io
import os
import random
import re
import resource
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest
import warpset as ws
from support import APART, ENVIRONMENT, ROOT, Server, assert_same

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytest.importorskip("tqdm")
main = importlib.import_module("warpset.tables._command").main
parser = importlib.import_module("warpset.tables._flags").parser

B = 1500000000000000001
NOTES = ["007", "", " a ", 'say "hi"', "a,b;c\td", "two\r\nlines", "=1+1", "1e5", "NA", "é"]


@pytest.fixture
def table(c, server, tmp_path, monkeypatch, capsys, caplog):
    """Runs the command in `tmp_path`, checks its exit code, and gives all that it said."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, address=server.address):
        caplog.clear()
        assert main([*map(str, arguments), "--server", address]) == code, capsys.readouterr().err
        return "".join(capsys.readouterr()) + caplog.text

    return run


@pytest.fixture
def small_pieces(monkeypatch):
    for module in "_text_blocks", "_columnar", "_lists":
        monkeypatch.setattr(f"warpset.tables.{module}.PIECE_BYTES", 4000)
    monkeypatch.setattr("warpset.tables._text._HEAD_BYTES", 4000)
    monkeypatch.setattr("warpset.tables._output._SLICE_BYTES", 1500)
    monkeypatch.setattr("warpset.tables._parquet_writer._MOST_GROUP_BYTES", 9000)
    monkeypatch.setattr("warpset.tables._columnar.cores", lambda: 8)


def write_csv(path, rows):
    with (gzip.open if path.endswith(".gz") else open)(path, "wt", newline="") as file:
        csv.writer(file).writerows(rows)


def read_csv(path, **dialect):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", newline="") as file:
        return list(csv.reader(file, **dialect))


@pytest.mark.usefixtures("small_pieces")
def test_addresses_against_a_parquet_list_of_hashes(table):
    def sha256(address):
        return hashlib.sha256(address.strip().lower().encode()).hexdigest().upper()

    rng = random.Random(0)
    people = [f"É.o'{number}@example.com" for number in range(500)]
    forms = [str.upper, str.title, " {} ".format]
    rows = [
        [f"{n:05}", rng.choice(forms)(rng.choice(people)), rng.choice(NOTES)] for n in range(2000)
    ]
    write_csv("crm.csv.gz", [["zip", "E-Mail", "note"], *rows])
    optout = [sha256(address) for address in rng.sample(people, 200)]
    os.mkdir("drop")
    for part in 0, 1:
        pq.write_table(pa.table({"SHA256": optout[part::2]}), f"drop/{part}.parquet")

    put = ["put", "optout", "drop/*.parquet", "--column", "sha256", "--dtype", "bytes32", "--set"]
    assert "stored 200 bytes32" in table(*put)
    job = ["filter", "crm.csv.gz", "--column", "e-mail", "--digest", "email-sha256"]
    said = table(*job, "--not-in", "optout", "-o", "clean.csv.gz", "--progress")
    wanted = [row for row in rows if sha256(row[1]) not in optout]
    assert read_csv("clean.csv.gz") == [["zip", "E-Mail", "note"], *wanted]
    assert "100%" in said
    assert f"kept {len(wanted):,} rows and dropped {2000 - len(wanted):,}" in said
    table(*job, "--in", "optout", "-o", "out.tsv")
    assert read_csv("out.tsv", delimiter="\t")[1:] == [r for r in rows if sha256(r[1]) in optout]
    assert "give --digest" in table(*job[:4], "--not-in", "optout", code=1)
    assert "gives bytes16" in table(*job[:5], "email-md5", "--not-in", "optout", code=1)


def test_the_first_example_of_the_readme(table):
    hashed = hashlib.sha256(b"ann@example.com").hexdigest().upper()
    pq.write_table(pa.table({"sha256": [hashed]}), "optout.parquet")
    Path("crm.csv").write_text("zip,email\n00501,Ann@Example.com\n02134,Bo@Example.com\n")
    for line in re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[
        1
    ].splitlines():
        table(*line.removeprefix("warpset-table ").split())
    assert Path("clean.csv").read_text() == "zip,email\n02134,Bo@Example.com\n"


@pytest.mark.usefixtures("small_pieces")
def test_uuids_after_a_kill_and_a_restart(table, tmp_path):
    rng = random.Random(1)
    ids = [uuid.UUID(bytes=bytes(13) + rng.randbytes(3)) for _ in range(1000)]
    forms = [str, lambda each: each.hex.upper(), "{{{}}}".format, " {}".format]
    rows = [[rng.choice(forms)(each), rng.choice(NOTES)] for each in ids]
    write_csv("crm.csv", [["maid", "note"], *rows])
    pq.write_table(pa.table({"id": [str(each).upper() for each in ids[:300]]}), "optout.parquet")
    Path("new.txt").write_text("".join(f"{each}\n" for each in ids[300:400]))
    Path("back.txt").write_text(f"{ids[0]}\n")
    with Server("--data-dir", tmp_path / "data", listen=APART) as mortal:
        at = {"address": mortal.address}
        table("put", "optout", "optout.parquet", "--dtype", "uuid", "--set", "--persist", **at)
        said = table("update", "optout", "--add", "new.txt", "--remove", "back.txt", **at)
        assert "removed 1 and added 100" in said
        mortal.stop()
        mortal.start()
        table("filter", "crm.csv", "--column", "MAID", "--not-in", "optout", "-o", "crm.csv", **at)
    assert read_csv("crm.csv") == [["maid", "note"], rows[0], *rows[400:]]


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("source", ["parquet", "arrow", "stream", "gzipped"])
def test_columnar_rows_keep_their_types(table, c, source):
    n = 1500
    rows = pa.table(
        {
            "id": pa.array(range(B, B + n), pa.uint64()),
            "tags": [[str(row)] if row % 3 else None for row in range(n)],
            "shop": pa.array(["a", "b", None] * (n // 3)).dictionary_encode(),
            "time": pa.array(range(n), pa.timestamp("ns", "UTC")),
            "maid": pa.array([bytes(16)] * n, pa.uuid()),
        },
        metadata={"from": "crm"},
    )
    if source in ("parquet", "gzipped"):
        pq.write_table(rows, "in", row_group_size=700, write_page_index=True)
    else:
        with (pa.ipc.new_file if source == "arrow" else pa.ipc.new_stream)(
            "in", rows.schema
        ) as out:
            out.write_table(rows, 700)
    if source == "gzipped":
        Path("in").write_bytes(gzip.compress(Path("in").read_bytes()))
    c.put("odd", range(B, B + n, 2), as_set=True)
    job = ["filter", "in", "--column", "id", "--not-in", "odd", "-o"]
    table(*job, "out.parquet")
    table(*job, "out.arrow")
    wanted = rows.take(list(range(1, n, 2)))
    for out in pq.read_table("out.parquet"), pa.ipc.open_file("out.arrow").read_all():
        assert out.cast(wanted.schema).drop("shop").equals(wanted.drop("shop"))
        assert out["shop"].to_pylist() == wanted["shop"].to_pylist()
        assert out.schema.metadata[b"from"] == b"crm"
    assert "'tags' is list" in table(*job, "out.csv", code=1)


@pytest.mark.parametrize("output", ["out.parquet", "out.arrow"])
@pytest.mark.parametrize("is_ordered", [False, True])
def test_no_dictionary_keeps_the_values_of_a_dropped_row(table, c, output, is_ordered):
    names = pa.array(["Leaver", None, "Stayer"]).dictionary_encode()
    ids, levels = ["7777777", "2", "3"], ["low", "mid", "high"]
    rows = pa.table(
        {
            "id": pa.DictionaryArray.from_arrays([0, 1, 2], ids, ordered=is_ordered),
            "name": names,
            "names": pa.ListArray.from_arrays([0, 1, 1, 3], names),
            "person": pa.StructArray.from_arrays([names], ["name"], mask=names.is_null()),
            "level": pa.DictionaryArray.from_arrays([1, 2, 0], levels, ordered=True),
        }
    )
    pq.write_table(rows, "in.parquet")
    c.put("x", [7777777], as_set=True)
    table("filter", "in.parquet", "--column", "id", "--not-in", "x", "-o", output)
    assert re.findall(b"Leaver|7777777", Path(output).read_bytes()) == []
    if output == "out.parquet":
        out = pq.read_table(output)
        assert out.schema == pq.read_schema("in.parquet")
        assert out["level"].chunk(0).dictionary.to_pylist() == levels
    else:
        out = pa.ipc.open_file(output).read_all()
    assert out.to_pylist() == rows[1:].to_pylist()


def test_a_polars_file_has_views(table, c):
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"id": ["1", "2"], "list": [["a"], ["b"]], "pair": [{"x": "a"}] * 2})
    frame = frame.with_columns(array=pl.concat_arr("id"))
    frame.with_columns(kind=pl.col("id").cast(pl.Categorical)).write_ipc("in.arrow")
    c.put("one", [1], as_set=True)
    table("filter", "in.arrow", "--column", "kind", "--not-in", "one", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").drop("kind").equals(frame[1:])


def test_every_list_counts_whatever_its_dtype(table, c):
    c.run(
        store={"small": np.array([1, 44], np.uint8), "signed": [-1, B], "all": [-1, 1, 2, 300, B]}
    )
    Path("in.csv").write_text(f"id\n-1\n001\n2\n300\n{B}\n{B + 1}\n{2**64 - 1}\n")
    said = table("filter", "in.csv", "--not-in", "small", "--not-in", "signed")
    assert said.startswith(f"id\n2\n300\n{B + 1}\n{2**64 - 1}\nkept 4 ")
    assert table("filter", "in.csv", "--in", "all", "--not-in", "small").startswith(
        f"id\n-1\n2\n300\n{B}\nkept 4 "
    )
    assert "needs a list" in table("filter", "in.csv", code=1)
    assert "absent" in table("filter", "in.csv", "--not-in", "absent", code=4)


def test_blank_and_invalid_cells(table, c):
    Path("in.csv").write_text("id,name\n1,a\n\n ,b\n,\n2,c\n")
    assert "in.csv: skipped 1 blank cell" in table(
        "put", "x", "in.csv", "--column", "id", "--dtype", "int8"
    )
    assert_same(c["x"], [1, 2], np.int8)
    job = ["filter", "in.csv", "--column", "id", "--not-in", "x"]
    assert "in.csv: row 4: its 'id' is blank" in table(*job, code=1)
    assert table(*job, "--blank", "keep").startswith(
        "id,name\n ,b\nkept 1 rows and dropped 2; 1 had"
    )
    assert table(*job, "--blank", "drop").startswith("id,name\nkept 0")
    Path("in.csv").write_text("id,name\n1e+05,a\n3,b\n")
    assert "row 2: '1e+05' isn't a whole number" in table(*job, "--blank", "keep", code=1)
    assert table(*job, "--drop-invalid").startswith(
        "id,name\n3,b\nkept 1 rows and dropped 1; 1 had"
    )


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.arrow"])
def test_the_output_is_replaced_only_when_whole(table, c, output):
    c.put("x", [1], as_set=True)
    Path(output).write_text("before")
    Path(output).chmod(0o600)
    lines = "id\n" + "12345\n" * 5000
    Path("in.csv").write_text(lines + "oops\n")
    job = ["filter", "in.csv", "--not-in", "x", "-o"]
    assert "row 5002: 'oops'" in table(*job, output, code=1)
    assert (Path(output).read_text(), sorted(os.listdir())) == ("before", ["in.csv", output])
    Path("in.csv").write_text(lines)
    table(*job, output)
    assert Path(output).stat().st_size > 100
    assert Path(output).stat().st_mode & 0o777 == 0o600
    assert "can't write it" in table(*job, f"absent/{output}", code=1)
    assert "name it .parquet" in table(*job, "out.xlsx", code=1)


@pytest.mark.parametrize("output", ["out.csv.gz", "out.parquet", "out.arrow"])
def test_a_failed_write_leaves_the_old_output(c, server, tmp_path, output):
    c.put("x", [1], as_set=True)
    (tmp_path / output).write_text("before")
    command = [sys.executable, "-Bm", "warpset.tables", "--server", server.address, "filter", "-"]
    command += ["--not-in", "x", "-o", tmp_path / output]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, 100))
        _, said = process.communicate("".join(f"{n}\n" for n in range(300)))
    assert said.endswith(f"{output}: can't write it: File too large\n")
    assert (process.returncode, (tmp_path / output).read_text()) == (1, "before")
    assert sorted(os.listdir(tmp_path)) == [output]


def test_an_update_during_a_filter_does_not_abort_it(c, server, tmp_path):
    """The input is a pipe, so the update comes when some of it has been read."""
    c.put("optout", [1], as_set=True)
    command = [sys.executable, "-m", "warpset.tables", "--server", server.address, "filter", "-"]
    command += ["--not-in", "optout", "-o", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=ENVIRONMENT) as process:
        process.stdin.write(b"id\n1\n3\n" + b"000000000000000001\n" * 300_000)
        c.update("optout", add=[2])
        process.stdin.write(b"1\n2\n4\n")
    assert process.returncode == 0
    assert (tmp_path / "out.csv").read_text() == "id\n3\n4\n"


def test_the_command_starts_before_pyarrow_has_chosen_its_allocator():
    code = "import sys, warpset.tables._command; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT).returncode == 0


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("500ms", 0.5), ("1h30m", 5400), ("1d12h", 129_600)]
)
def test_times_are_written_as_for_the_warpset_command(text, seconds):
    assert parser().parse_args(["get", "x", "--retry-for", text]).connect_retry_for == seconds


@pytest.mark.parametrize("flag", ["--ttl", "--timeout"])
@pytest.mark.parametrize("text", ["0", "0s", "30", "1h30", "h", ""])
def test_a_bad_time_is_a_usage_error(flag, text, capsys):
    with pytest.raises(SystemExit, match="2"):
        parser().parse_args(["put", "x", "ids.csv", flag, text])
    assert f"argument {flag}: " in capsys.readouterr().err


def test_put_guards_the_list(table, c):
    Path("ids.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(100)))
    Path("short.csv").write_text("id\n1\n")
    put = ["put", "x", "--dtype", "uint64", "--set"]
    table(*put, "ids.csv", "--ttl", "1h")
    before = c.describe("x")
    assert before.expire_time
    for content in "", "\r\n\n", "id\n", "NOAUTH Authentication required.":
        Path("bad.csv").write_text(content)
        for column in [], ["--column", "id"]:
            assert "bad.csv: " in table(*put, "bad.csv", *column, code=1)
    table(*put, "short.csv", "--max-shrink", "5%", code=1)
    table(*put, "short.csv", "--if-version", 0, code=5)
    assert "*.parquet: no such file" in table(*put, "short.csv", "*.parquet", code=4)
    assert "--dtype" in table("put", "x", "short.csv", code=1)
    assert c.describe("x") == before
    Path("bad.csv").write_text("id\n")
    assert "stored 0 uint64" in table(*put, "bad.csv", "--allow-empty")


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("dtype", ["uuid", "bytes16", "bytes32", "int64", "float32", "bool"])
def test_what_get_writes_put_reads(table, c, dtype):
    values = np.arange(-300, 300) / 4 if dtype == "float32" else np.arange(-300, 300)
    if dtype not in ("int64", "float32", "bool"):
        values = ws.digest(map(str, values), "sha256" if dtype == "bytes32" else "md5")
    expected = c.put("x", values, dtype=dtype).numpy()
    for output, flags in [
        ("x.parquet", []),
        ("x.arrow", []),
        ("x.csv.gz", ["--dtype", dtype, "--column", "x"]),
    ]:
        table("get", "x", "-o", output)
        table("put", "y", output, *flags)
        assert c["y"].dtype == dtype
        assert_same(c["y"], expected)
    table("get", "x", "-o", "x.parquet", "--text", "--column", "id")
    printed = list(csv.reader(io.StringIO(table("get", "x"))))[1:-1]
    assert [[cell] for cell in pq.read_table("x.parquet")["id"].to_pylist()] == printed


def test_several_files_must_have_the_same_columns(table, c):
    c.put("x", [1], as_set=True)
    for name, content in {
        "a": "id;n\n1;a\n2;b\n",
        "b": "",
        "c": "id,n\n3,c",
        "d": "n,id\nd,4",
    }.items():
        Path(f"{name}.csv").write_text(content)
    job = ["--column", "id", "--not-in", "x", "--separator", ";"]
    assert table("filter", "[abc].csv", *job).startswith("id;n\n2;b\n3;c\nkept 2")
    assert "d.csv: its columns are" in table("filter", "*.csv", *job, code=1)
