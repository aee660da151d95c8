"""Files as people and programs save them: each gives the clean file's keys, or names the cause."""

import csv
import decimal
import gzip
import importlib
import io
import random
import re

import numpy as np
import pytest
import warpset as ws
from support import assert_same, refused

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
tables = importlib.import_module("warpset.tables")

B = 1500000000000000001
CLEAN = "name,email\nAnn,ann@example.com\nBo,bo@example.org\n"
ADDRESSES = ws.digest(["ann@example.com", "bo@example.org"], "md5").tolist()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def parquet(column, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"id": column}), file, **options)
    return file.getvalue()


def arrow(column, new=pa.ipc.new_file):
    file, table = io.BytesIO(), pa.table({"id": column})
    with new(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(".com\n", ".com,,\n"),
        CLEAN.replace("\n", "\n\n,\n  \n"),
        CLEAN.upper(),
        CLEAN.strip(),
        CLEAN.replace("Ann", '5" Ann').replace("Bo,", '"B,\n""o""",'),
        re.sub(r"([^,\n]+)", r'"\1"', CLEAN),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Opt-outs, as of 2024-05-01, by bob@example.com\n\n" + CLEAN,
        "Export,\n,\n" + CLEAN,
        "Email\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "email\nann@example.com\n\nbo@example.org",
    ],
)
@pytest.mark.parametrize("copies", [1, 2], ids=["alone", "joined"])
def test_tables_as_people_save_them(saved, content, copies):
    data = (content + "\n" * (copies - 1)).encode()
    for each in data, gzip.compress(data):
        keys = tables.read_column(saved(each * copies), "Email", digest="email-md5")
        assert keys.tolist() == ADDRESSES * copies


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "Cy,Cy <cy@example.com>\n", "row 4: 'Cy <cy@example.com>' isn't one e-mail"),
        (CLEAN + "Cy,a@example.com; b@example.com\n", "row 4: .* isn't one e-mail"),
        (CLEAN + "Cy,mailto:cy@example.com\n", "row 4: .* isn't one e-mail"),
        (CLEAN + "Cy,cy@example.com\u200b\n", r"row 4: 'cy@example.com\\u200b'"),
        (CLEAN + f"Cy,{'ab' * 16}\n", "row 4: .* isn't one e-mail"),
        ("Title\n\n" + CLEAN + '"C\ny",cy@example.com\n\nTotal,3\n', "row 8: '3'"),
        (CLEAN + "cy@example.com\n", "row 4: .* has 1 cell, under 2 headings"),
        (CLEAN + "Doe, Cy,cy@example.com\n", "row 4: .* has 3 cells, under 2 headings"),
        (CLEAN + "email,name\ncy@example.com,Cy\n", "row 4: it is a header"),
        (CLEAN.strip() + CLEAN, "row 3: .* has 3 cells"),
        ("email\nann@example.com" * 2, "row 2: 'ann@example.comemail'"),
        ("Email\nann@example.comemail\nbo@example.org", "row 2: .* as if files were joined"),
        ("Opt-outs\nemail\nann@example.com" * 2, "row 3: 'ann@example.comopt-outs' ends"),
        (("Optouts\n" + CLEAN.strip()) * 2, "row 4: 'bo@example.orgoptouts' ends"),
        ("Title\nemail\nann@example.comemail\nbo@example.org", "row 3: .* were joined"),
        ("\nemail\nann@example.comemail\nbo@example.org", "row 3: .* were joined"),
        ("17\nemail\nann@example.com", "row 1: '17' is above the header"),
        ("+14155552671\nemail\nann@example.com", "row 1: .* is above the header"),
        ("Cy,cy@example.com\n" + CLEAN, "row 1: 'cy@example.com' is above the header"),
        (
            'email,name\nann@example.com,"Ann\nbo@example.org,Bo\n',
            "row 2: a cell starts with a quote",
        ),
        ('email,name\nann@example.com,"Ann\nbo@example.org,"Bo"\n', "row 2: a cell starts with"),
        (CLEAN.replace("email", "mail"), "no header has 'Email'; it has 'name', 'mail'"),
        (CLEAN.replace("name", "EMAIL"), "ambiguous: it has 'EMAIL', 'email'"),
        ("NOAUTH Authentication required.", "no header has 'Email'"),
        ((CLEAN + "René,r@example.com\n").encode("cp1252"), "row 4: it isn't UTF-8"),
        (CLEAN.encode() * 50 + b"\xe9,r@example.com\n", "row 151: it isn't UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "export it as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "can't read it"),
        (parquet([1]), "no column 'Email', only 'id'"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_file_and_row(saved, content, cause):
    with refused(rf"in\.csv: .*{cause}"):
        tables.read_column(saved(content), "Email", digest="email-md5")


def test_random_csv_is_read_as_python_reads_it(saved, monkeypatch):
    """Blocks end anywhere: inside quotes, and between CR and LF."""
    monkeypatch.setattr("warpset.tables._text._HEAD_BYTES", 20)
    for seed in range(60):
        rng = random.Random(seed)
        monkeypatch.setattr("warpset.tables._text_blocks.PIECE_BYTES", rng.randrange(1, 200))
        rows = [
            ["".join(rng.choices('x0é ",;\t\r\n', k=rng.randrange(4))), f"{n}"][:: 1 - seed % 2 * 2]
            for n in range(25)
        ]
        dialect = {"delimiter": rng.choice(",;\t"), "quoting": rng.choice([0, csv.QUOTE_ALL])}
        text = io.StringIO()
        csv.writer(text, **dialect).writerows([["a", "b"], *rows])
        table = tables.read_table(saved(text.getvalue()), ["a", "b"])
        assert [list(row.values()) for row in table.to_pylist()] == rows, seed


@pytest.mark.parametrize(
    "content",
    [
        f"7\n{B}\n",
        f"7, {B}",
        f"Export of 2024, all users\n\nuser id\n007\n +{B} \n",
        f"2024 opt-outs\nFY2024\n=== 2024 ===\nsha256\n7\n{B}\n",
        f"Android\nCustomer number\n7\n{B}\n",
        f"ID\n\nuser id\n7\n{B}\n",
        f'"id",\n"7.0",\n"{B}",\n',
        f"\ufeffid\n7\n\ufeffid\n{B}\n",
        parquet([7, None, B]),
        parquet(pa.array(["7", " ", str(B)]).dictionary_encode()),
        parquet([decimal.Decimal(7), decimal.Decimal(B)]),
        parquet([b"7", str(B).encode()]),
        arrow(pa.RunEndEncodedArray.from_arrays([1, 3, 4], [7, None, B])),
        arrow(pa.array(["7", str(B)], pa.string_view()), pa.ipc.new_stream),
        npy(np.array([[7], [B]], ">i8")),
    ],
    ids=range(15),
)
def test_lists_of_numbers(saved, content):
    assert_same(tables.read_column(saved(content), dtype="uint64"), [7, B], np.uint64)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("99999\n1e+05\n100001", "row 2: '1e"),
        (f"1\n{B}.0", "row 2"),
        ("1\n5.000", "row 2"),
        ("1\n0x1F", "row 2"),
        ("1\n-1", "row 2: '-1' isn't a whole number in plain digits that uint64 holds"),
        (f"1\n{2**64}", "row 2"),
        ('id\n"12,34,567"\n', "row 2: '12,34,567'"),
        ("<Error>AccessDenied</Error>\n", "row 1: .* isn't an ID"),
        ("1 2 x", "item 3: 'x'"),
        ("1\n2,3", "row 2: '2,3' has 2 cells"),
        ("id,age\n1,2", "columns 'id', 'age'; choose one with --column"),
        ("Title\n" * 200 + "1", "first 100 lines have no ID"),
        ("\n" * 200 + "1", "first 100 lines have no ID"),
        (parquet([1.0, None, float(B)]), "row 3: .* may have rounded an ID"),
        (parquet(pa.array([2**24], "float32")), "may have rounded an ID"),
        (parquet([0.5]), "row 1: 0.5 isn't a whole number"),
        (parquet(pa.array([1], pa.timestamp("s"))), "can't be read as uint64"),
        (parquet([1]) + parquet([2]), "several Parquet files joined"),
        (parquet([1]) + parquet(range(9999)), "several Parquet files joined"),
        (parquet([1])[:-1], "can't read it"),
        (arrow([1]) + arrow([2]), "several Arrow files joined"),
        (arrow([1], pa.ipc.new_stream) * 2, "several Arrow files joined"),
        (npy([1]) * 2, "136 bytes follow its array"),
        (npy([1])[:-1], "cut short"),
        (npy([float(B)]), "may have rounded an ID"),
        (npy(np.array([1], object)), "pickled"),
    ],
    ids=lambda value: re.sub(r"\W+", " ", value)[:20] if isinstance(value, str) else "",
)
def test_no_number_is_misread(saved, content, cause):
    with refused(cause):
        tables.read_column(saved(content), dtype="uint64")


@pytest.mark.parametrize(
    "cell",
    ['="00123"', "unknown", "#N/A", "\u200b12", "l23", "f47ac10b-58cc", f"IDFA {'ab' * 16}"],
)
@pytest.mark.parametrize("header", ["", "Customer number\n"])
def test_a_damaged_first_id_is_never_skipped_as_a_title(saved, header, cell):
    with refused(f"row {1 + bool(header)}: "):
        tables.read_column(saved(f"{header}{cell}\n5\n6\n"), dtype="uint64")


@pytest.mark.parametrize("cell", ["ID 3", "not given", "ann.example.com"])
def test_what_stands_under_a_heading_is_data(saved, cell):
    with refused(f"row 2: '{cell}'"):
        tables.read_column(saved(f"userId\n{cell}\n5\n"), dtype="uint64")
    with refused(f"row 2: '{cell}'"):
        tables.read_column(saved(f"email\n{cell}\nbo@example.org\n"), digest="email-md5")


@pytest.mark.parametrize(
    "file", ["phone\n+14155552671", "id\n14155552671", "mail\nann@example.com", '"id"\n"ann"']
)
def test_a_key_is_never_hashed_with_the_next_files_header(saved, file):
    with refused("row 2: .* as if files were joined"):
        tables.read_column(saved(file * 2), file.split()[0].strip('"'), digest="sha256")


def test_a_key_may_end_as_a_short_heading_does(saved):
    for heading, key in [
        ("id", "david"),
        ("user", "testuser"),
        ("mail", "ann@example.email"),
        ("email", "ann@example.email"),
        ("a", "ba" * 16),
    ]:
        keys = tables.read_column(saved(f"{heading}\n{key}\n"), heading, digest="md5")
        assert keys.tolist() == ws.digest([key], "md5").tolist()


def test_headers_alone_are_an_empty_list_when_joined(saved):
    assert not len(tables.read_column(saved("id\nid\n"), dtype="uint64", allow_empty=True))


def test_an_id_is_never_rounded_into_floats(saved):
    for content in f"0.5\n{B}", parquet([1, B]):
        with refused("row 2: .* without rounding an ID"):
            tables.read_column(saved(content), dtype="float64")


def test_a_list_without_a_header_loses_no_first_item(saved):
    path = saved("ann@example.com\nbo@example.org\n")
    assert tables.read_column(path, digest="email-md5").tolist() == ADDRESSES
    with refused("name the column"):
        tables.read_column(path, digest="md5")
    with refused("row 1: 'Ann <ann"):
        tables.read_column(saved("Ann <ann@example.com>\nbo@example.org"), digest="email-md5")
    good = "f47ac10b-58cc-4372-a567-0e02b2c3d479"
    assert len(tables.read_column(saved(f"{{{good}}}\n{good}"), dtype="uuid")) == 2
    for first in "g" + good[1:], good[:-1], good.replace("b-", "x-"):
        with refused("row 1: .* isn't a UUID"):
            tables.read_column(saved(f"{first}\n{good}"), dtype="uuid")


def test_an_apostrophe_does_not_split_the_only_address(saved):
    keys = tables.read_column(saved("o'brien@example.com\n"), digest="email-md5")
    assert keys.tolist() == ws.digest(["o'brien@example.com"], "md5").tolist()


def test_two_stars_match_folders_of_any_depth(saved, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for number, name in enumerate(["0.txt", "a/1.txt", "a/b/2.txt"]):
        saved(f"{number}\n", name)
    assert_same(tables.read_column(tmp_path / "**/*.txt", dtype="int64"), [0, 1, 2])


def test_a_plain_digest_takes_text_as_it_is_and_reports_spaces(saved, caplog):
    keys = tables.read_column(saved("n, user\n1, Ann\n2, \n"), "user", digest="sha256")
    assert keys.tolist() == ws.digest([" Ann"], "sha256").tolist()
    assert "such as ' Ann' with the spaces" in caplog.text


def test_an_exact_heading_settles_which_column(saved):
    assert_same(tables.read_column(saved("ID,id\n1,2\n"), "id", dtype="int64"), [2])
