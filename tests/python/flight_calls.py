"""Calls of pyarrow's own Flight client. Importing this skips a module on a host without it."""

import contextlib

import pytest

pa = pytest.importorskip("pyarrow")
flight = pytest.importorskip("pyarrow.flight")

path = flight.FlightDescriptor.for_path
command = flight.FlightDescriptor.for_command


def connect(server, scheme="grpc", **options):
    direct = [("grpc.enable_http_proxy", 0)]
    return flight.connect(f"{scheme}://{server.address}", generic_options=direct, **options)


def bearer(token):
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])


def column(values, type=None, **options):
    """A table of one column, with `options` in its schema's metadata."""
    metadata = {f"warpset:{key}": str(value) for key, value in options.items()}
    return pa.table({"x": pa.array(values, type)}, metadata=metadata)


def put(client, name, table, options=None, rows=None):
    writer, _ = client.do_put(path(name), table.schema, options)
    with writer:
        writer.write_table(table, max_chunksize=rows)


def fetch(client, descriptor, options=None):
    (endpoint,) = client.get_flight_info(descriptor, options).endpoints
    table = client.do_get(endpoint.ticket, options).read_all()
    table.validate(full=True)
    return table


def members(client, name, table, options=None, rows=None):
    """Writes every batch before it reads an answer."""
    writer, reader = client.do_exchange(path(name), options)
    with writer:
        writer.begin(table.schema)
        writer.write_table(table, max_chunksize=rows)
        writer.done_writing()
        return reader.read_all()["found"]


@contextlib.contextmanager
def refused(match):
    with pytest.raises((pa.ArrowException, flight.FlightError), match=match):
        yield
