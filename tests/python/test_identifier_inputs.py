"""Identifiers on their way in and out, and their digests. None of it needs their kernels."""

import asyncio
import hashlib
import pickle
import random
import subprocess
import sys
import uuid

import numpy as np
import pytest
import warpset as ws
from identifier_samples import WIDTHS, pool, raw, text
from support import ENVIRONMENT, assert_same, refused

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

ID = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d400")
TEXT_COLUMNS = {
    "list": list,
    "generator": iter,
    "ndarray": np.array,
    "bytes ndarray": lambda texts: np.array(texts, "S"),
    "series": pd.Series,
    "objects": lambda texts: pd.Series(texts, dtype=object),
    "categorical": lambda texts: pd.Series(texts, dtype="category"),
    "sliced arrow": lambda texts: pa.array(["", *texts])[1:],
    "chunked arrow": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.large_string()),
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "polars": pl.Series,
    "polars categorical": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}
BINARY_COLUMNS = {
    "list": list,
    "void": lambda keys: np.array(keys, f"V{len(keys[0])}"),
    "strided": lambda keys: np.array(keys, f"V{len(keys[0])}").repeat(2)[::2],
    "fixed ndarray": lambda keys: np.array(keys, f"S{len(keys[0])}"),
    "series": pd.Series,
    "arrow": pa.array,
    "fixed arrow": lambda keys: pa.array([keys[0], *keys], pa.binary(len(keys[0])))[1:],
    "polars": pl.Series,
}


@pytest.mark.parametrize("dtype", WIDTHS)
def test_every_kind_of_column_keeps_its_bytes(c, dtype):
    rng = random.Random(0)
    keys = pool(rng, WIDTHS[dtype])
    forms = [str.upper, str.lower]
    if dtype == "uuid":
        forms += ["{{{}}}".format, lambda each: each.replace("-", "")]
    texts = [rng.choice(forms)(text(key, dtype)) for key in keys]
    columns = [(name, make(texts)) for name, make in TEXT_COLUMNS.items()]
    for name, column in columns + [(name, make(keys)) for name, make in BINARY_COLUMNS.items()]:
        assert c.put("ids", column, dtype=dtype).numpy().tolist() == keys, name
    assert c["ids"].to_strings() == [text(key, dtype) for key in keys]
    assert c.describe("ids").dtype == c.list()[0].dtype == c["ids"].dtype == dtype
    assert pickle.loads(pickle.dumps(c.describe("ids"))) == c.describe("ids")
    arrow = c["ids"].to_arrow()
    assert arrow.type == (pa.uuid() if dtype == "uuid" else pa.binary(WIDTHS[dtype]))
    assert (c.array(arrow).dtype, c.array(arrow).numpy().tolist()) == (dtype, keys)
    assert c.put("none", [], dtype=dtype).to_strings() == c["none"].to_arrow().to_pylist() == []


def test_a_long_column_travels_in_chunks(c):
    keys = np.frombuffer(random.Random(0).randbytes(16 * 200_001), "V16")
    texts = c.array(keys, "uuid").to_strings()
    assert texts[-1] == str(uuid.UUID(bytes=keys[-1].tobytes()))
    assert_same(c.array(pa.array(texts), "uuid"), keys)


def test_some_types_say_what_they_hold(c):
    for values in [ID], pd.Series([ID]), ID, pa.array([ID.bytes], pa.uuid()):
        assert (c.array(values).dtype, c.array(values).item()) == ("uuid", ID)
    assert c.array(raw([ID.bytes], "bytes16")).dtype == "bytes16"
    assert str(ID) in repr(c.array([ID]))
    assert c.array([1.5, 0.1], "float32").to_strings() == ["1.5", "0.1"]
    assert c.array([2**63]).to_arrow() == pa.array([2**63], pa.uint64())


@pytest.mark.parametrize("dtype", WIDTHS)
def test_no_other_character_passes_for_a_digit(c, dtype):
    good = text(bytes(range(WIDTHS[dtype])), dtype)
    for code in [*range(256), 0x660]:
        for place in 0, 8, len(good) - 1:
            allowed = "-" if good[place] == "-" else "0123456789abcdefABCDEF"
            if chr(code) not in allowed:
                with refused("at index 1 isn't"):
                    c.array([good, good[:place] + chr(code) + good[place + 1 :]], dtype)


@pytest.mark.parametrize(
    ("values", "dtype", "cause"),
    [
        ([str(ID), None], "uuid", "None at index 1"),
        (pd.Series([str(ID), None]), "uuid", "null"),
        (pd.Series([str(ID), np.nan], dtype=object), "uuid", "null"),
        (pl.Series([str(ID), None]), "uuid", "nulls"),
        (pa.array([str(ID), None]).dictionary_encode(null_encoding="encode"), "uuid", "nulls"),
        (pa.chunked_array([[str(ID)], [""]]), "uuid", "'' at index 1 isn't a UUID"),
        ([str(ID)], "bytes16", "32 hex digits"),
        ([ID.hex], "bytes32", "64 hex digits"),
        (["bob@example.com"], "bytes32", r"ws\.digest"),
        ([bytes(15)], "bytes16", "16 bytes"),
        ([5], "uuid", "5 at index 0"),
        (pa.array([5]), "uuid", "not from int64"),
        (np.zeros((2, 2), "V16"), "uuid", "one dimension"),
        (np.zeros(1, "V16"), "uint64", "can't be converted"),
        (np.zeros(1, "i8,i8"), None, "each field"),
        ([str(ID)], None, 'dtype="uuid"'),
    ],
)
def test_refusals_name_the_cause(c, values, dtype, cause):
    with refused(cause):
        c.put("ids", values, dtype=dtype)


@pytest.mark.parametrize("algorithm", ["sha256", "md5"])
def test_digests_match_hashlib(algorithm):
    texts = [" Bob@Example.COM\t", "\xa0İÉ@ß.example", "", "a\0"]
    for kind, tidy in (algorithm, str), (f"email-{algorithm}", lambda each: each.strip().lower()):
        expected = [hashlib.new(algorithm, tidy(each).encode()).digest() for each in texts]
        for name, make in TEXT_COLUMNS.items():
            if "ndarray" not in name:
                assert ws.digest(make(texts), kind).tolist() == expected, name
        assert ws.digest([], kind).dtype == f"V{len(expected[0])}"
    for column in ["a", None], pd.Series(["a", None]), pl.Series(["a", None]):
        with refused("null"):
            ws.digest(column, algorithm)
    for column, cause in ([5], "index 0 has 5"), (["\ud800"], "surrogate"), ({"a": "b"}, "dict"):
        with refused(cause):
            ws.digest(column, algorithm)


def test_put_takes_sets_and_batches(c):
    big = 2**63 + 1
    assert_same(c.put("x", {big, 3, 1}), [1, 3, big], np.uint64)
    assert_same(c.put("x", (n for n in (big, 1))), [big, 1], np.uint64)
    assert_same(c.put("x", iter([[1], [], pd.Series([2]), pl.Series([3]), {4}])), [1, 2, 3, 4])
    assert_same(c.put("x", iter([[1], [big]]), dtype="uint64"), [1, big], np.uint64)
    frames = [pd.DataFrame({"id": [1]}), pl.DataFrame({"id": [2]})]
    assert_same(c.put("x", iter(frames)), [1, 2])
    reader = pa.table({"id": [str(ID)] * 3}).to_reader(2)
    assert c.put("x", reader, dtype="uuid").to_strings() == [str(ID)] * 3

    def reusing(buffer):
        for number in range(3):
            buffer[:] = number
            yield buffer

    assert_same(c.put("x", reusing(np.empty(1, int))), [0, 1, 2])
    for batches, dtype, cause in [
        ([[1], [big]], None, "batch 2: it holds uint64"),
        ([[1], pa.array([None], "int64")], None, "batch 2: .*nulls"),
        ([[1], [float(big)]], "uint64", "batch 2: .*too large to be exact"),
        ([pa.table({"a": [1], "b": [2]})], None, "is a table"),
        ([(1, 2)], None, "may be a row"),
    ]:
        with refused(cause):
            c.put("x", iter(batches), dtype=dtype)
    assert_same(c["x"], [0, 1, 2])
    for empty in set(), pl.Series([]):
        with pytest.warns(UserWarning, match="empty list has no dtype"):
            c.put("x", empty)


@pytest.mark.usefixtures("c")
def test_the_asyncio_client_gives_text_and_arrow(server):
    async def job():
        async with ws.aio.connect(server.address) as c:
            ids = await c.put("ids", [ID.hex], dtype="uuid")
            return await c.to_strings(ids), (await c.to_arrow(ids)).to_pylist()

    assert asyncio.run(job()) == ([str(ID)], [ID])


@pytest.mark.usefixtures("c")
def test_only_arrow_and_tables_need_pyarrow(server):
    program = f"""
import sys
sys.modules["pyarrow"] = None
import warpset as ws
c = ws.connect(sys.argv[1])
print(*c.put("a", [{ID.hex!r}], dtype="uuid").to_strings(), len(ws.digest(["a"], "md5")))
import warpset.tables
"""
    command = [sys.executable, "-c", program, server.address]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert done.stdout == f"{ID} 1\n"
    assert "the extra [tables]" in done.stderr
