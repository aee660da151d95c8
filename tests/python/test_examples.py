"""The examples, run as programs: on small files made here, and on the real jobs."""

import gzip
import hashlib
import importlib
import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import ROOT, assert_same, refused

pd = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")

DATA = Path(os.environ.get("WARPSET_TEST_DATA", ROOT.parent / "shared/data"))


@pytest.fixture
def example(server, monkeypatch, capsys, tmp_path):
    """Runs an example in `tmp_path`, checks how many requests it made, and gives its output."""
    monkeypatch.syspath_prepend(ROOT / "client/examples")
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments, requests=1):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--server", server.address])
        with server.counting_calls() as calls:
            importlib.import_module(name).main()
        assert requests is None or calls.total() == requests
        return capsys.readouterr().out

    return run


@pytest.fixture
def expected():
    if not (DATA / "expected.json").exists():
        pytest.skip(f"the real jobs are not in {DATA}; set WARPSET_TEST_DATA")
    return json.loads((DATA / "expected.json").read_text())


def assert_matches(actual, summary):
    array = np.asarray(actual).astype(summary["dtype"], casting="same_kind")
    assert len(array) == summary["count"]
    if "sha256" in summary:
        assert hashlib.sha256(array.tobytes()).hexdigest() == summary["sha256"]
    else:
        wanted = [*summary["first"], *summary["last"], summary["sum"]]
        np.testing.assert_allclose([*array[:5], array[-1], array.sum()], wanted, summary["rtol"])


def test_real_audience(example, expected):
    job, arguments = expected["ids"], []
    for role in "include", "require", "suppress":
        arguments += [f"--{role}", *sorted(DATA.glob(f"ids/{role}*.txt"))]
    report = example("audience", *arguments, "-o", "ids.txt", "--frequent", "frequent.txt")
    assert f"{job['union_count']} reached, {job['eligible_count']} eligible" in report
    assert_matches(np.loadtxt("ids.txt", np.uint64), job["audience"])
    assert_matches(np.loadtxt("frequent.txt", np.uint64), job["frequent"])


@pytest.mark.parametrize("k", [21, 32])
def test_real_kmers(example, expected, k):
    job = expected["kmers"][f"k{k}"]
    example("kmers", DATA / "kmers/a.fasta", DATA / "kmers/b.fasta", "-k", k, "-o", "found.npz")
    found = dict(np.load("found.npz"))
    assert_matches(found["kmers"], job["a_only_kmers"])
    assert_matches(found["counts"], job["a_only_counts"])
    assert [*found["a_distinct"], *found["b_distinct"]] == [job["a_distinct"], job["b_distinct"]]
    assert found["multiplicity"].tolist() == job["spectrum"]["multiplicity"]
    assert found["spectrum"].tolist() == job["spectrum"]["kmers"]
    assert found["top_kmers"].tolist() == job["top10"]["kmers"]
    assert found["top_counts"].tolist() == job["top10"]["counts"]


def test_real_voxels(example, expected):
    pytest.importorskip("matplotlib")
    job = expected["points"]
    example("voxels", DATA / "points/a.npy", DATA / "points/b.npy", "-o", "voxels.npz")
    voxels = dict(np.load("voxels.npz"))
    assert_matches(voxels["key"], job["voxel_keys"])
    assert_matches(voxels["points"], job["voxel_counts"])
    assert_matches(voxels["key"][voxels["gone"]], job["a_only_keys"])
    assert voxels["new"].tolist() == [job["b_only_count"]]
    for axis in "xyz":
        assert_matches(voxels[axis], job["centroid"][axis])
        assert_matches(voxels[axis][voxels["gone"]], job["a_only_centroid"][axis])


def test_real_top_groups(example, expected):
    job = expected["table"]
    query = ["--by", "origin", "month", "--value", "dewp", "--where", "wind_speed"]
    report = example("top_groups", DATA / "table/events.csv", *query, "--at-least", 10, "-o", "o")
    groups = pd.read_csv("o", converters={"min": float, "max": float})
    assert_matches(groups.origin.map(job["categories"].index) * 10000 + groups.month, job["keys"])
    for column in "count", "sum", "min", "max", "mean":
        assert_matches(groups[column], job[column])
    headline, _, *top = report.splitlines()
    assert headline.startswith(f"{job['kept_rows']} of {job['rows']} rows")
    keys = [job["categories"].index(row[0]) * 10000 + int(row[1]) for row in map(str.split, top)]
    assert keys == job["top10"]["keys"]


@pytest.mark.parametrize(
    "text",
    [
        "7\n18446744073709551615\n3\n",
        "7; 18446744073709551615; 3",
        "\ufeffid\r\n7\r\n\ufeffid\r\n18446744073709551615\r\n3\r\n",
        "FY2024\nSent by bob@example.com\n----------------\nuser_id2\n7\n18446744073709551615\n3",
        '\ufeffExport of 2024\r\n\r\n"id"\r\n"7"\r\n"18446744073709551615"\r\n"3"\r\n\r\n',
    ],
)
def test_id_lists_as_people_save_them(example, text):
    Path("include.txt").write_bytes(text.encode())
    np.save("optout.npy", [7])
    example("audience", "--include", "include.txt", "--suppress", "optout.npy", "-o", "ids.txt")
    assert Path("ids.txt").read_text().split() == ["3", "18446744073709551615"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.2E+17\n5", "row 1: '1.2E"),
        ("1,234\n5,678", "row 1: '1,234' has 2 cells"),
        ("a,b\n1,234", "choose one with --column"),
        ("u1\nu2", "row 1: 'u1"),
        ("", "no keys"),
        ("NOAUTH Authentication required.", "row 1"),
        ("99999\n1e+05\n100001", "row 2: '1e"),
        ("12a45\n2\n3", "row 1: '12a45"),
        ("x2345\n2\n3", "row 1: 'x2345"),
        ("12345\nunknown\n5", "row 2: 'unknown"),
        ("bob@example.com\n2\n3", "row 1: 'bob@"),
        ("id\nf47ac10b-58cc-4372-a567-0e02b2c3d479\n2", "row 2: 'f47"),
        ("+44 20 7946 0958", "one number in groups"),
        ("1,000,000", "one number in groups"),
        ("12 345 678", "one number in groups"),
    ],
)
def test_ambiguous_id_lists_are_refused(example, text, cause):
    Path("ids.txt").write_text(text)
    with pytest.raises(ws.Error, match=cause):
        example("audience", "--include", "ids.txt")


def test_id_lists_of_any_format_are_read_whatever_their_names(example):
    pd.DataFrame({"Name": ["a", "b"], "ID": [2**63, 1]}).to_parquet("all.bin")
    np.save("one.npy", [1])
    Path("one.npy").rename("one.bin")
    Path("two.txt").write_bytes(gzip.compress(b"id\n2\n"))
    arguments = ["--include", "all.bin", "two.txt", "--suppress", "one.bin", "--column", "id"]
    example("audience", *arguments, "-o", "ids.txt")
    assert Path("ids.txt").read_text().split() == ["2", str(2**63)]


def test_no_opt_out_list_is_dropped(example):
    for name, ids in {
        "all": [1, 2, 3],
        "a": [1],
        "b": [[2]],
        "none": [],
        "wide": [[1, 2]] * 2,
    }.items():
        np.save(name, np.array(ids, np.int64))
    suppress = ["audience", "--include", "all.npy", "--suppress", "a.npy", "--suppress"]
    assert "1 after suppression" in example(*suppress, "b.npy")
    for name, cause in {"none": "no keys", "wide": "one column", "absent": "no such file"}.items():
        with pytest.raises(ws.Error, match=cause):
            example(*suppress, f"{name}.npy")


def test_segments_are_numbered_packed_and_mapped_back(example, c):
    example("segments", "invent", "--people", 5000, requests=None)
    segments = c.list("segment.")
    assert len(segments) == 500
    assert all(info.dtype == np.uint32 and 400 < info.length < 600 for info in segments)

    rng = np.random.default_rng(0)
    people = rng.integers(0, 2**64, 60_000, np.uint64)
    lists = {name: rng.choice(people, 30_000) for name in ("a", "b", "c", "optout")}
    for name, ids in (lists | {"people": people, "a": [*lists["a"], np.uint64(5)]}).items():
        np.save(name, ids)
    files = [f"{name}.npy" for name in lists]
    assert "a: left out 1 IDs" in example("segments", "load", "people.npy", *files, requests=None)
    assert list(c) == ["segment-people", *(f"segment.{name}" for name in lists)]
    assert all(info.bytes < info.length for info in c.list("segment."))

    query = ["segments", "query", "at_least(2, segment.?) - segment.optout"]
    a, b, third, optout = (set(ids.tolist()) for ids in lists.values())
    wanted = sorted((a & b | a & third | b & third) - optout)
    assert example(*query, requests=None) == f"{len(wanted)} people\n"
    example(*query, "-o", "ids.txt", requests=None)
    assert_same(np.loadtxt("ids.txt", np.uint64), wanted, np.uint64)


def test_segments_are_never_read_against_another_table(example, c):
    invent = ["segments", "invent", "--segments", 2, "--people"]
    example(*invent, 100, requests=None)
    ids = importlib.import_module("segments").query(c, "segment.*")
    example(*invent, 200, requests=None)
    with refused("segment-people", StatusCode.ABORTED):
        ids.numpy()
    np.save("people", [1, 2])
    with pytest.raises(ws.Error, match="no such file"):
        example("segments", "load", "people.npy", "people.npy", "absent.npy")
    with refused("segment-people", StatusCode.NOT_FOUND):
        example("segments", "query", "segment.people")


def test_kmers_stop_at_records_and_unknown_letters(example):
    Path("a.fasta").write_bytes(b">one\r\naaA\r\nANCCG\r\n\r\n>two\r\nTTT\r\n")
    Path("b.fasta").write_text(">short\nA\n")
    report = example("kmers", "a.fasta", "b.fasta", "-k", 3)
    assert report.splitlines()[1:] == ["AAA 3", "CCG 1"]


@pytest.mark.parametrize("k", [33, 47, 64])
def test_long_kmers_match_python(example, k):
    def canonical(sequence):
        words = (sequence[at : at + k] for at in range(len(sequence) - k + 1))
        complement = str.maketrans("ACGT", "TGCA")
        return Counter(min(w, w[::-1].translate(complement)) for w in words if "N" not in w)

    core = "".join(random.Random(k).choices("ACGT", k=300))
    a, b = core + "N" + core[:150] + "A" * 70, core[200:]
    Path("a.fasta").write_text(f">a\n{a}\n")
    Path("b.fasta.gz").write_bytes(gzip.compress(f">b\n{b}\n".encode()))
    report = example("kmers", "a.fasta", "b.fasta.gz", "-k", k, "-o", "found.npz")
    wanted = sorted(pair for pair in canonical(a).items() if pair[0] not in canonical(b))
    found, digits = np.load("found.npz"), str.maketrans("ACGT", "0123")
    with found:
        assert list(zip(found["kmers"].tolist(), found["counts"], strict=True)) == [
            (int(word.translate(digits), 4).to_bytes(16, "big"), count) for word, count in wanted
        ]
    assert report.splitlines()[1] == f"{'A' * k} {canonical(a)['A' * k]}"


def test_rna_is_read_and_other_letters_are_reported(example, capsys):
    Path("a.fasta").write_text("\ufeff>one\nUUuN\n\ufeff>two\nRnACGU\n")
    Path("b.fasta").write_text(">short\nA\n")
    importlib.import_module("kmers").read_bases(Path("a.fasta"))
    assert "aren't bases: 2 N, 1 R" in capsys.readouterr().err
    assert example("kmers", "a.fasta", "b.fasta", "-k", 3).splitlines()[1:] == ["ACG 2", "AAA 1"]


def test_voxels_and_their_picture(example):
    pytest.importorskip("matplotlib")
    np.save("a.npy", [[0, 0, 0], [0.002, 0, 0], [100, 100, 100], [np.nan, 0, 0]])
    np.save("b.npy", [[0.005, 0, 0], [-1, 0, 0]])
    example("voxels", "a.npy", "b.npy", "--leaf", 0.01, "-o", "v.npz", "--picture", "v.png")
    voxels = dict(np.load("v.npz"))
    assert_same(voxels["x"], [0.001, 100])
    assert_same(voxels["gone"], [False, True])
    assert Path("v.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="larger --leaf"):
        example("voxels", "a.npy", "b.npy", "--leaf", 1e-5)


def test_a_table_from_a_spreadsheet(example):
    rows = ["Sales", "", "Region; price ;qty", "NA;1,5;2", ";;", "EU ;4;1", "NA;2,25;3", "EU;;9"]
    Path("sales.csv").write_bytes("\r\n".join([*rows, "Total;7,75;15"]).encode("utf-8-sig"))
    query = ["sales.csv", "--by", "region", "--value", "price", "--where", "qty", "--at-least", 1]
    with pytest.raises(SystemExit, match=r"'1,5'.*--decimal"):
        example("top_groups", *query)
    top = example("top_groups", *query, "--decimal", ",").splitlines()[2:]
    assert [row.split()[:3] for row in top] == [["EU", "1", "4.00"], ["NA", "2", "3.75"]]


def test_tables_may_be_joined_but_no_row_is_cut(example):
    query = ["top_groups", "t.csv", "--by", "shop", "--value", "price", "--where", "price"]
    Path("t.csv").write_text("\ufeffSales\nshop,price\n1,2,\n" * 2)
    assert example(*query, "--at-least", 0).startswith("2 of 2 rows, in 1 groups")
    for rows, line in ("1,2,500\n1,3", 2), ("1,3,\n1,2,500", 3):
        Path("t.csv").write_text(f"shop,price\n{rows}\n")
        with pytest.raises(ws.Error, match=f"row {line}: .* has 3 cells, under 2 headings"):
            example(*query, "--at-least", 0)
