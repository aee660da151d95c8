"""Row groups on several threads give the file, and the rows, that one thread would."""

import decimal
import errno
import importlib
import io
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
ParquetWriter = importlib.import_module("warpset.tables._parquet_writer").ParquetWriter
chained = importlib.import_module("warpset.tables._threads").chained
Batcher = importlib.import_module("warpset.tables._threads").Batcher
thrift = importlib.import_module("warpset.tables._thrift")

COLUMNS = {
    "row": (pa.int64(), lambda rng, row: row - 50),
    "text": (pa.string(), lambda rng, row: "é" * rng.randrange(200)),
    "flag": (pa.bool_(), lambda rng, row: rng.random() < 0.5),
    "amount": (pa.float64(), lambda rng, row: rng.random()),
    "price": (pa.decimal128(20, 2), lambda rng, row: decimal.Decimal(row) / 4),
    "day": (pa.date32(), lambda rng, row: row),
    "hash": (pa.binary(32), lambda rng, row: rng.randbytes(32)),
    "tags": (pa.list_(pa.string()), lambda rng, row: rng.choices(["a", None], k=row % 3)),
    "pair": (
        pa.struct({"x": pa.int8(), "y": pa.list_(pa.uint64())}),
        lambda rng, row: {"x": row % 100, "y": [2**64 - 1 - row]},
    ),
    "map": (pa.map_(pa.string(), pa.int32()), lambda rng, row: [("k", row)]),
    "maid": (pa.uuid(), lambda rng, row: rng.randbytes(16)),
    "shop": (pa.dictionary(pa.int32(), pa.string()), lambda rng, row: rng.choice("abc")),
    "nothing": (pa.null(), lambda rng, row: None),
}
SCHEMA = pa.schema({name: kind for name, (kind, _) in COLUMNS.items()}, {"from": "crm"})


@pytest.fixture(autouse=True)
def a_row_group_for_each_batch(monkeypatch):
    monkeypatch.setattr("warpset.tables._parquet_writer._MOST_GROUP_BYTES", 1)
    monkeypatch.setattr("warpset.tables._parquet_writer.cores", lambda: 8)


def random_batches(count):
    rng, batches, start = random.Random(count), [], 0
    for _ in range(count):
        rows = range(start, start := start + rng.choice([1, 7, 300]))
        columns = [
            pa.array([make(rng, row) if rng.random() < 0.9 else None for row in rows], kind)
            for kind, make in COLUMNS.values()
        ]
        batches.append(pa.record_batch(columns, schema=SCHEMA))
    return batches


def write(file, batches):
    writer = ParquetWriter(file)
    try:
        writer.start(SCHEMA, has_header=True)
        for batch in batches:
            writer.write(batch)
        writer.finish()
    finally:
        writer.close()


def both_files(folder, count):
    batches, ours, theirs = random_batches(count), folder / "ours", folder / "theirs"
    with ours.open("wb") as file:
        write(file, batches)
    with pq.ParquetWriter(theirs, SCHEMA, write_page_index=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return ours, theirs


def footer(path):
    return path.read_bytes()[-8 - pq.read_metadata(path).serialized_size : -8]


# Thrift gives the length of a list another form from 15 on.
@pytest.mark.parametrize("count", [0, 1, 14, 15, 40])
def test_the_pages_and_the_metadata_are_pyarrows(tmp_path, count):
    ours, theirs = both_files(tmp_path, count)
    assert pq.read_metadata(ours).num_row_groups == count
    assert pq.read_table(ours).equals(pq.read_table(theirs), check_metadata=True)
    assert (
        ours.read_bytes()[: -len(footer(ours)) - 8]
        == (theirs.read_bytes()[: -len(footer(theirs)) - 8])
    )
    wanted = thrift.decode(footer(theirs))
    assert thrift.encode(wanted) == footer(theirs)
    for group in wanted[4].value.values:
        group.pop(7, None)  # Its ordinal.
    assert footer(ours) == thrift.encode(wanted)


def test_polars_reads_it(tmp_path):
    pl = pytest.importorskip("polars")
    ours, theirs = (pl.scan_parquet(path).drop("maid") for path in both_files(tmp_path, 20))
    for rows in pl.lit(True), pl.col("row").is_between(400, 700):
        assert len(wanted := theirs.collect().filter(rows))
        assert ours.filter(rows).collect().equals(wanted)


def test_duckdb_reads_it(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    ours, theirs = (duckdb.read_parquet(str(path)) for path in both_files(tmp_path, 20))
    for rows in "true", "row BETWEEN 400 AND 700":
        assert (wanted := theirs.filter(rows).fetchall())
        assert ours.filter(rows).fetchall() == wanted


def test_after_one_failed_write_there_is_no_footer():
    class FullOnce(io.BytesIO):
        writes = 0

        def write(self, data):
            self.writes += 1
            if self.writes == 3:
                raise OSError(errno.ENOSPC, "full")
            return super().write(data)

    with pytest.raises(OSError, match="full"):
        write(file := FullOnce(), random_batches(5))
    assert not file.getvalue().endswith(b"PAR1")


@pytest.mark.parametrize("seed", range(10))
def test_row_groups_come_whole_and_in_order_whatever_their_likely_lengths(seed):
    rng = random.Random(seed)
    groups = [rng.randbytes(rng.randrange(9)) for _ in range(30)]
    parts = [(iter(group), rng.randrange(9)) for group in groups]
    assert bytes(chained(parts, rng.randrange(1, 6), rng.randrange(1, 40))) == b"".join(groups)


def test_tasks_that_share_a_call_get_their_own_results_or_its_error():
    batches = []

    def negate(tasks):
        batches.append(tasks)
        time.sleep(0.002)
        if 50 in tasks:
            raise KeyError(50)
        return [-task for task in tasks]

    with ThreadPoolExecutor(8) as threads:
        batcher = Batcher(negate, 5)
        futures = [threads.submit(batcher.run, task) for task in range(100)]
    assert sorted(task for batch in batches for task in batch) == list(range(100))
    assert 1 < max(map(len, batches)) <= 5
    for batch in batches:
        for task in batch:
            if 50 in batch:
                assert isinstance(futures[task].exception(), KeyError)
            else:
                assert futures[task].result() == -task
