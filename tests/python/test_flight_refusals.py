"""Streams that the server doesn't read. Those that pyarrow won't send go through grpcio."""

import struct

import grpc
import pytest
from flight_calls import column, command, connect, flight, members, pa, path, put, refused


@pytest.fixture
def client(server, c):
    with connect(server) as opened:
        yield opened
    assert list(c) == []


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (pa.array([1, None]), "1 of a batch's 2 rows are null"),
        (pa.array(["a"]), "Utf8"),
        (pa.array([1], pa.timestamp("s")), "Timestamp"),
        (pa.array([[1]]), "List"),
        (pa.array([1]).dictionary_encode(), "Dictionary"),
        (pa.array([1.0]).cast(pa.float16()), "HalfFloat"),
        (pa.array([b"abc"], pa.binary(3)), "FixedSizeBinary of 3 bytes"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_nulls_and_other_types_are_named(client, values, cause):
    with refused(f'column "x": .*{cause}'):
        put(client, "t", pa.table({"x": values}))


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_compression_is_named(client, codec):
    options = flight.FlightCallOptions(write_options=pa.ipc.IpcWriteOptions(compression=codec))
    with refused(rf"compression \({codec.upper()}\)"):
        put(client, "t", column([1, 2]), options)


def test_names_and_options_are_checked(client):
    for name, table, cause in [
        ("a b", column([1]), '"a b"'),
        ("t", pa.table({"a": [1], "b\n": [2]}), r'"t\.b\\n"'),
        ("t", pa.table([[1], [2]], ["a", "a"]), 'two columns are named "a"'),
        ("t", pa.table({}), "no columns"),
        ("t", column([1], set="maybe"), "true or false"),
        ("t", column([1], ttl="soon"), "not a time"),
        ("t", column([1], rows=-1), "not a count"),
        ("t", column([1], sett="true"), "the options are"),
        ("t", column([1], persist="true"), "--data-dir"),
    ]:
        with refused(cause):
            put(client, name, table)
    for descriptor in path("a", "b"), command("a"):
        with refused("a path of one part"):
            client.do_put(descriptor, column([1]).schema)[0].close()


def test_an_exchange_needs_a_set_and_one_column_of_its_kind(c, client):
    with refused("no array is named"):
        members(client, "s", column([1]))
    c.put("s", {1})
    with refused("2 columns"):
        members(client, "s", pa.table({"a": [1], "b": [2]}))
    with refused("bytes16"):
        members(client, "s", column([bytes(16)], pa.binary(16)))
    del c["s"]


def field(tag, data):
    assert len(data) < 1 << 14
    return tag + bytes([len(data) & 0x7F | 0x80, len(data) >> 7]) + data


def flight_data(header, body=b""):
    return field(b"\x12", header) + field(b"\xc2\x3e", body)


def parts(arrow_object):
    message = pa.ipc.read_message(arrow_object.serialize())
    return message.metadata.to_pybytes(), message.body.to_pybytes()


BATCH = pa.record_batch({"x": [1, 2, 3]})
SCHEMA = flight_data(*parts(BATCH.schema))
HEADER, BODY = parts(BATCH)


def with_values_at(offset, length):
    values = struct.pack("<qq", 0, len(BODY))
    start = HEADER.rindex(values)
    return flight_data(
        HEADER[:start] + struct.pack("<qq", offset, length) + HEADER[start + 16 :], BODY
    )


def raw_put(server, *messages):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        do_put = channel.stream_stream("/arrow.flight.protocol.FlightService/DoPut")
        return list(do_put(iter([field(b"\x0a", path("t").serialize()), *messages]), timeout=60))


def test_the_raw_stream_is_sound(c, server):
    assert raw_put(server, SCHEMA, with_values_at(0, len(BODY))) == []
    assert c["t"].numpy().tolist() == [1, 2, 3]


MALFORMED = {
    "ended before its schema": [],
    "must start with a schema": [flight_data(HEADER, BODY)],
    "second schema": [SCHEMA, flight_data(HEADER, BODY), SCHEMA],
    "a data_body, but no data_header": [SCHEMA, flight_data(b"", BODY)],
    "not the header of an Arrow message": [SCHEMA, flight_data(HEADER[:20], BODY)],
    "24 bytes at offset 0 lies outside the body": [SCHEMA, flight_data(HEADER, BODY[:-1])],
    "at offset 8 lies outside": [SCHEMA, with_values_at(8, 24)],
    "at offset -8 lies outside": [SCHEMA, with_values_at(-8, 24)],
    f"at offset {2**63 - 1} lies outside": [SCHEMA, with_values_at(2**63 - 1, 24)],
    "too short for 3 rows": [SCHEMA, with_values_at(0, 16)],
    "has 2 columns": [SCHEMA, flight_data(*parts(pa.record_batch({"x": [1], "y": [2]})))],
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_stream_is_named(c, server, cause):
    with pytest.raises(grpc.RpcError, match=cause) as caught:
        raw_put(server, *MALFORMED[cause])
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert list(c) == []
