"""The command against a server that knows only the released proto."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import first_release
import grpc
import pytest
from google.protobuf import message_factory

SERVICE = "warpset.v1.ArrayService"


def released_methods():
    return first_release.descriptors().FindServiceByName(SERVICE).methods


@contextlib.contextmanager
def passing_on_errors(context):
    try:
        yield
    except grpc.RpcError as error:
        context.abort(error.code(), error.details())


def relay(channel, method):
    """A handler that passes a call on, less the fields that came after the release."""
    kind = "_".join(
        "stream" if streams else "unary"
        for streams in (method.client_streaming, method.server_streaming)
    )
    call = getattr(channel, kind)(f"/{SERVICE}/{method.name}")

    def as_released(data):
        message = message_factory.GetMessageClass(method.input_type).FromString(data)
        message.DiscardUnknownFields()
        return message.SerializeToString()

    def answer(request, context):
        with passing_on_errors(context):
            return call(request)

    def stream(request, context):
        with passing_on_errors(context):
            yield from call(request)

    handle = stream if method.server_streaming else answer
    return getattr(grpc, f"{kind}_rpc_method_handler")(handle, request_deserializer=as_released)


@pytest.fixture
def old(sh):
    with grpc.insecure_channel(sh.server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        handlers = {method.name: relay(channel, method) for method in released_methods()}
        server = grpc.server(
            ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(SERVICE, handlers)]
        )
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield address
        server.stop(None).wait()


def test_released_commands_work(sh, old):
    sh("seq 3 | warpset put a - --dtype int16 --set; seq 2 4 | warpset put b -", address=old)
    assert sh("warpset eval 'b - a'; warpset ls | wc -l; warpset rm a", address=old) == "4\n3\n"


def test_new_commands_fail_and_change_nothing(sh, old):
    sh("seq 3 | warpset put a - --set")
    for command in "put a - --max-shrink 5%", "update a --add -", "mv a b", "backup saved":
        assert "too old" in sh.failure(f"echo 7 | warpset {command}", address=old)
    assert sh("warpset get a") == "1\n2\n3\n"
