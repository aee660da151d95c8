"""Arrow Flight, through pyarrow's own client."""

import itertools
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import warpset as ws
from flight_calls import (
    bearer,
    column,
    command,
    connect,
    fetch,
    flight,
    members,
    pa,
    path,
    put,
    refused,
)
from support import DTYPES, Proxy, Server, assert_same, wait_until

MIB = 1 << 20


@pytest.fixture
def client(server, c):
    with connect(server) as opened:
        yield opened


def noise(length, dtype=np.uint64):
    bits = np.random.default_rng(length).integers(0, 2**64, length, np.uint64)
    return bits % 2 == 1 if dtype == np.bool_ else bits.astype(dtype)


def used_bytes(c):
    return c.info().memory["used_bytes"]


@pytest.mark.parametrize("reader", ["pyarrow", "polars", "duckdb"])
def test_a_stock_client_does_a_whole_job_over_tls_with_a_token(tmp_path, reader):
    library = pytest.importorskip(reader)
    request = "openssl req -config /dev/null -x509 -noenc -newkey ec -pkeyopt group:P-256"
    request += " -subj /CN=warpset -addext subjectAltName=IP:127.0.0.1 -out cert -keyout key"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "tokens").write_text("secret\n")
    files = {"--tls-cert": "cert", "--tls-key": "key", "--token-file": "tokens"}
    lists = {"seg.a": [5, 1, 3, 1], "seg.b": [8, 3, 9], "optout": [9, 1]}
    token = bearer("secret")
    with (
        Server(*(f"{flag}={tmp_path / name}" for flag, name in files.items())) as server,
        connect(server, "grpc+tls", tls_root_certs=(tmp_path / "cert").read_bytes()) as client,
    ):
        for name, ids in lists.items():
            put(client, name, column(ids), token)
        listed = {i.descriptor.path[0]: i.total_records for i in client.list_flights(b"", token)}
        assert listed == {b"optout": 2, b"seg.a": 4, b"seg.b": 3}
        assert fetch(client, path("seg.a"), token)["value"].to_pylist() == lists["seg.a"]
        fresh = fetch(client, command("seg.* - optout"), token)
        found = members(client, "optout", column([1, 2, 9]), token)
        with pytest.raises(flight.FlightUnauthenticatedError):
            fetch(client, path("optout"), bearer("other"))
    assert found.to_pylist() == [True, False, True]
    read = {
        "pyarrow": lambda: fresh["value"].to_pylist(),
        "polars": lambda: library.from_arrow(fresh)["value"].to_list(),
        "duckdb": lambda: [value for (value,) in library.from_arrow(fresh).fetchall()],
    }
    assert read[reader]() == [3, 5, 8]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype_goes_up_and_down_in_sliced_and_empty_batches(c, client, dtype):
    values = noise(70_001, dtype.type)
    whole = pa.record_batch({"x": values})
    cuts = [0, 0, *np.sort(np.random.default_rng(1).integers(0, len(values), 30)), len(values)]
    writer, _ = client.do_put(path("x"), whole.schema)
    with writer:
        for start, stop in itertools.pairwise(cuts):
            writer.write_batch(whole[start:stop])
            writer.write_metadata(b"an application's own")
    assert_same(c["x"], values)
    assert_same(fetch(client, path("x"))["value"], values)
    assert client.get_schema(path("x")).schema == pa.schema({"value": whole.schema.types[0]})


@pytest.mark.parametrize("dtype", ["uuid", "bytes16", "bytes32"])
def test_identifiers_keep_their_type(c, client, dtype):
    width = 32 if dtype == "bytes32" else 16
    ids = pa.array([bytes([byte]) * width for byte in (7, 2, 9)], pa.binary(width))
    if dtype == "uuid":
        ids = pa.ExtensionArray.from_storage(pa.uuid(), ids)
        assert ids[0].as_py() == uuid.UUID("07" * 16)
    put(client, "ids", pa.table({"x": ids}), rows=2)
    assert str(c.describe("ids").dtype) == dtype
    assert fetch(client, path("ids"))["value"].combine_chunks() == ids
    put(client, "two", pa.table({"x": ids[:2]}))
    assert members(client, "two", pa.table({"x": ids})).to_pylist() == [True, True, False]


@pytest.mark.parametrize("dtype", [np.uint64, np.bool_])
@pytest.mark.parametrize("declared", [False, True])
def test_a_large_array_arrives_whole(c, client, dtype, declared):
    values = noise(5_000_003, dtype)
    put(client, "x", column(values, **{"rows": len(values)} if declared else {}), rows=300_001)
    assert_same(c["x"], values)
    assert_same(fetch(client, path("x"))["value"], values)
    assert used_bytes(c) < values.nbytes + MIB


def test_empty_arrays_and_packed_sets_are_ordinary(c, client):
    writer, _ = client.do_put(path("empty"), pa.schema({"x": pa.int16()}))
    writer.close()
    assert_same(fetch(client, path("empty"))["value"], [], np.int16)
    dense = np.arange(1_000_000)
    put(client, "dense", column(dense[::-1], set="true"), rows=99_999)
    assert c.describe("dense").bytes < dense.nbytes / 2
    assert client.get_flight_info(path("dense")).total_bytes == dense.nbytes
    assert_same(fetch(client, path("dense"))["value"], dense)


def test_a_validity_bitmap_with_no_nulls_is_ordinary(c, client):
    values = pa.array([None, 1, 2, 3])[1:]
    assert values.buffers()[0] is not None
    put(client, "x", pa.table({"x": values}))
    assert_same(c["x"], [1, 2, 3])


def test_columns_are_stored_together_or_not_at_all(c, client):
    put(client, "t", pa.table({"k": [2, 1, 2], "v": [0.5, 1.5, 2.5]}), rows=2)
    with refused('batch 1: column "v": 1 of .* null'):
        put(client, "t", pa.table({"k": [7, 8, 9], "v": [1.0, 2.0, None]}), rows=2)
    assert list(c) == ["t.k", "t.v"]
    assert_same(c["t.k"], [2, 1, 2])
    assert_same(c["t.v"], [0.5, 1.5, 2.5])


def test_the_schemas_metadata_gives_the_store_options(tmp_path):
    with (
        Server("--data-dir", tmp_path) as server,
        connect(server) as client,
        ws.connect(server.address) as c,
    ):
        put(client, "x", column([3, 1, 3], set="true", persist="true", ttl="1h"))
        info = c.describe("x")
        assert info.persisted
        assert info.expire_time is not None
        assert_same(c["x"], [1, 3])


def test_a_writer_that_is_closed_early_replaces_nothing_if_it_declared_its_rows(c, client):
    c.put("x", [1])
    with refused("ended after 2 rows, where 3 were declared"):
        put(client, "x", column([5, 6], rows=3))
    with refused("more than the 1 rows declared"):
        put(client, "x", column([5, 6], rows=1))
    assert_same(c["x"], [1])


def test_an_upload_is_invisible_until_its_end_and_a_broken_one_leaves_nothing(c, server):
    table = column(noise(100_000))
    with Proxy(server) as proxy, connect(proxy) as client:
        writer, _ = client.do_put(path("x"), table.schema)
        writer.write_table(table)
        wait_until(lambda: used_bytes(c) >= table.nbytes)
        assert list(c) == []
        proxy.cut_at(b"cut-here", upward=True)
        with refused("(?i)unavailable"), writer:
            writer.write_table(column(np.frombuffer(b"cut-here" * 9, np.uint64)))
    wait_until(lambda: used_bytes(c) == 0)
    assert list(c) == []


def test_a_batch_past_the_message_limit_ends_the_upload_with_nothing_stored(c, client):
    batches = [pa.record_batch({"x": np.zeros(rows)}) for rows in (10, 2 * MIB + 1)]
    for _ in range(5):
        with refused("larger than max"):
            put(client, "x", pa.Table.from_batches(batches))
        wait_until(lambda: used_bytes(c) == 0)
        assert list(c) == []


def test_a_stream_of_unknown_length_stays_within_the_budget():
    batch = pa.record_batch({"x": noise(MIB // 8)})
    with (
        Server(memory="64MiB") as server,
        connect(server) as client,
        ws.connect(server.address) as c,
    ):
        endless = pa.Table.from_batches([batch] * 200)
        with refused("memory"):
            put(client, "x", endless)
        with refused("memory"):
            put(client, "x", column([1], rows=10**9))
        wait_until(lambda: used_bytes(c) == 0)
        assert list(c) == []
        # More than half of the memory, which only a declared length can have.
        put(client, "x", endless[: 5 * MIB].replace_schema_metadata({"warpset:rows": str(5 * MIB)}))
        assert c["x"].count() == 5 * MIB


def test_an_upload_that_declares_its_rows_waits_for_the_memory_of_its_sort():
    first, second = noise(3 * MIB), noise(2 * MIB)
    with (
        Server(memory="64MiB") as server,
        connect(server) as client,
        ws.connect(server.address) as c,
        ThreadPoolExecutor(1) as threads,
    ):
        held = column(first, rows=len(first) + 1)
        writer, _ = client.do_put(path("held"), held.schema)
        wait_until(lambda: used_bytes(c) >= first.nbytes)
        table = column(second, rows=len(second), set="true")
        stored = threads.submit(put, client, "x", table, rows=100_000)
        queued = r"^warpset_queued_requests\{.*\} 1$"
        wait_until(lambda: stored.done() or re.search(queued, server.metrics(), re.MULTILINE))
        with refused("ended after 0 rows"):
            writer.close()
        stored.result()
        assert_same(c["x"], np.unique(second))


def test_a_silent_upload_is_ended_and_freed():
    with (
        Server("--idle-timeout", "300ms") as server,
        connect(server) as client,
        ws.connect(server.address) as c,
    ):
        table = column([1])
        with refused("no bytes moved"):
            writer, replies = client.do_put(path("x"), table.schema)
            with writer:
                writer.write_table(table)
                assert replies.read() is None
        assert (list(c), used_bytes(c)) == ([], 0)


def test_a_command_is_an_expression_over_sets(c, client):
    rng = np.random.default_rng(0)
    sets = {name: rng.integers(0, 500, 300) for name in ("s.a", "s.b", "s.c", "out")}
    for name, values in sets.items():
        c.put(name, values)
    a, b, third, out = (set(values.tolist()) for values in sets.values())
    for text, expected in {
        "s.a": a,
        "(s.* & s.b) - out": b - out,
        "at_least(2, s.*)": a & b | a & third | b & third,
        "s.a - s.a": set(),
    }.items():
        assert fetch(client, command(text))["value"].to_pylist() == sorted(expected)
        assert client.get_schema(command(text)).schema == pa.schema({"value": pa.int64()})
    assert [info.descriptor.path for info in client.list_flights(b"s.?")] == [
        [b"s.a"], [b"s.b"], [b"s.c"],
    ]  # fmt: skip
    with pytest.raises(KeyError, match="absent"):
        client.get_flight_info(path("absent"))
    for text, cause in {"s.a - absent": "absent", "none.*": "match", "s.a &": "column 6"}.items():
        with refused(cause):
            client.get_flight_info(command(text))


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint16])
def test_an_exchange_answers_each_batch(c, client, dtype):
    rng = np.random.default_rng(0)
    blocked, values = rng.integers(0, 50_000, 20_000), rng.integers(0, 60_000, 500_003, dtype)
    c.put("blocked", blocked, as_set=True)
    found = members(client, "blocked", column(values), rows=10_007)
    assert found.num_chunks == 50
    assert_same(found, np.isin(values, blocked))


def test_an_exchange_can_wait_for_each_answer_and_sees_the_set_as_it_is_then(c, client):
    c.put("blocked", {1})
    writer, reader = client.do_exchange(path("blocked"))

    def ask(values):
        writer.write_batch(pa.record_batch({"x": pa.array(values, pa.int64())}))
        return reader.read_chunk().data["found"].to_pylist()

    with writer:
        writer.begin(pa.schema({"x": pa.int64()}))
        assert (ask([1, 2]), ask([])) == ([True, False], [])
        c.update("blocked", add=[2])
        assert ask([1, 2]) == [True, True]


def test_a_cancelled_download_frees_its_result(c, client):
    c.put("x", noise(4_000_000))
    resident = used_bytes(c)
    reader = client.do_get(flight.Ticket("x | x"))
    reader.read_chunk()
    reader.cancel()
    wait_until(lambda: used_bytes(c) == resident)


def test_prefixes_quotas_and_metrics_hold(tmp_path):
    (tmp_path / "tokens").write_text("admin\nads label=ads prefix=ads. read=all. quota=2MiB\n")
    admin, ads = bearer("admin"), bearer("ads")
    with Server("--token-file", tmp_path / "tokens") as server, connect(server) as client:
        with server.counting_calls() as calls:
            for name in "ads.a", "all.a", "crm.a":
                put(client, name, column([len(name), ord(name[1])]), admin)
        assert calls == {"DoPut": 3}
        assert [i.descriptor.path for i in client.list_flights(b"", ads)] == [
            [b"ads.a"],
            [b"all.a"],
        ]
        assert fetch(client, command("*.a"), ads)["value"].to_pylist() == [5, *b"dl"]
        for call in (
            lambda token: put(client, "all.a", column([1]), token),
            lambda token: client.get_flight_info(path("crm.a"), token),
            lambda token: client.get_flight_info(command("ads.a & crm.a"), token),
            lambda token: client.do_get(flight.Ticket("crm.a"), token).read_all(),
            lambda token: members(client, "crm.a", column([1]), token),
        ):
            with pytest.raises(flight.FlightUnauthorizedError):
                call(ads)
            with pytest.raises(flight.FlightUnauthenticatedError):
                call(None)
        with pytest.raises(flight.FlightUnauthenticatedError):
            list(client.list_flights())
        with refused("quota"):
            put(client, "ads.b", column(noise(MIB)), ads, rows=10_000)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("other", flight.FlightUnauthenticatedError),
        ("mine prefix=z", flight.FlightUnauthorizedError),
    ],
)
def test_an_exchange_ends_when_its_token_may_no_longer_read_the_set(tmp_path, line, error):
    (tmp_path / "tokens").write_text("mine\n")
    token, rows = bearer("mine"), pa.record_batch({"x": [1]})
    with Server("--token-file", tmp_path / "tokens") as server, connect(server) as client:
        put(client, "s", column([1]), token)
        writer, reader = client.do_exchange(path("s"), token)

        def is_found():
            writer.write_batch(rows)
            return reader.read_chunk().data["found"][0].as_py()

        writer.begin(rows.schema)
        assert is_found()
        (tmp_path / "tokens").write_text(line)
        with pytest.raises(error), writer:
            wait_until(lambda: not is_found())


def test_a_stateless_server_stores_nothing():
    with Server("--stateless") as server, connect(server) as client, refused("--stateless"):
        put(client, "x", column([1]))
