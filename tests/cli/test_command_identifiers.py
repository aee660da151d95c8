"""The command's UUIDs and digests, against Python's sets."""

import json
import random
import uuid

import numpy as np
import pytest

WIDTHS = {"uuid": 16, "bytes16": 16, "bytes32": 32}
A, B = "00000000-0000-4000-8000-0000000000ff", "ff000000-0000-4000-8000-000000000000"


@pytest.fixture(autouse=True)
def _two_uuids(sh):
    sh.write("ab.txt", [B, A])


def as_text(ids, dtype):
    return [str(uuid.UUID(bytes=each)) if dtype == "uuid" else each.hex() for each in ids]


@pytest.mark.parametrize("dtype", WIDTHS)
def test_set_commands_agree_with_python(sh, dtype):
    draw = random.Random(1)
    pool = [draw.randbytes(WIDTHS[dtype]) for _ in range(12_000)]
    a, b = draw.choices(pool, k=20_000), draw.choices(pool, k=3_000)
    sh.write("a.csv", ["Today's list", "id", *map(str.upper, as_text(a, dtype))])
    sh.write("b.txt", [each.hex() for each in b])
    sh(f"warpset put b b.txt --dtype {dtype} --set")
    assert json.loads(sh("warpset ls --json"))[0]["dtype"] == dtype
    assert sh("warpset diff a.csv @b").split() == as_text(sorted({*a} - {*b}), dtype)
    assert sh(f"warpset xor a.csv - --dtype {dtype} < b.txt").split() == as_text(
        sorted({*a} ^ {*b}), dtype
    )

    sh("warpset get b -o b.npy; warpset get b -o b.bin")
    saved = np.load(sh.folder / "b.npy")
    assert saved.dtype == f"V{WIDTHS[dtype]}"
    assert saved.tobytes() == (sh.folder / "b.bin").read_bytes() == b"".join(sorted({*b}))
    np.save(sh.folder / "a.npy", np.frombuffer(b"".join(a), saved.dtype))
    assert sh(f"warpset intersect a.npy b.bin --dtype {dtype}").split() == as_text(
        sorted({*a} & {*b}), dtype
    )


def test_other_commands_take_them(sh):
    sh(f"warpset put s.a ab.txt --dtype uuid; warpset fill 2 {A.upper()} --dtype uuid --store s.b")
    assert sh("warpset eval 'at_least(2, s.*)'") == f"{A}\n"
    assert sh("warpset overlaps s.a --columns 's.*'").split()[-2:] == ["2", "1"]
    assert sh("cat ab.txt ab.txt | warpset reduce-by-key - --dtype uuid --op count --sort") == (
        f"{A}\t2\n{B}\t2\n"
    )
    assert "--dtype uuid" in sh.failure(f"warpset fill 1 {A}")
    assert "is not a UUID" in sh.failure("warpset fill 1 7 --dtype uuid")


def test_kinds_of_id_mix_only_when_asked(sh):
    sh("warpset put u ab.txt --dtype uuid --set; warpset get u -o u.npy; warpset put m u.npy")
    sh("warpset fill 1 7 --store n; warpset get n -o n.npy")
    for operands in "u.npy @u", "@u @m":
        assert "pass --dtype uuid" in sh.failure(f"warpset diff {operands}")
        assert sh(f"warpset intersect {operands} --dtype uuid") == f"{A}\n{B}\n"
    assert "@NAME --dtype" in sh.failure("warpset eval 'u - m'")
    for command in "diff n.npy @u", "diff @u @n", "eval 'n - u'", "overlaps n u":
        assert "different kinds of ID" in sh.failure(f"warpset {command}")
    assert "can't become uuid" in sh.failure("warpset put x n.npy --dtype uuid")
    assert "can't become int64" in sh.failure("warpset put x @u --dtype int64")
    assert "is a UUID, not a number" in sh.failure("warpset diff ab.txt @n")


def test_updates_and_backups_keep_the_dtype(sh):
    sh("warpset put u /dev/null --dtype uuid --set --persist; warpset update u --add ab.txt")
    sh("warpset get u -o u.npy; warpset put m u.npy --set")
    assert "pass --dtype uuid" in sh.failure("warpset update u --remove u.npy")
    sh("warpset backup saved; warpset update u --remove u.npy --dtype uuid")
    assert "0 added, 2 removed" in sh.errors
    sh("warpset restore saved --replace")
    assert sh("warpset get u; warpset get m").split() == [
        A,
        B,
        A.replace("-", ""),
        B.replace("-", ""),
    ]
