"""Restarts, broken connections and quiet calls."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import APART, Proxy, Server, assert_same, refused, wait_until

MARKER = b"cut-here"
MARK = np.frombuffer(MARKER, np.uint64)
# Large enough to be striped.
MARKS = np.repeat(MARK, 3_000_000)


@pytest.fixture
def mortal(tmp_path):
    with Server("--data-dir", tmp_path, listen=APART) as running:
        yield running


@pytest.fixture
def proxy(server):
    with Proxy(server) as running:
        yield running


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
def test_queries_ride_out_a_restart(mortal, how):
    done = threading.Event()
    answers = dict.fromkeys([10, 20, 200_000, 3_000_000], 0)

    def ask(length):
        values = np.arange(length)
        while not done.is_set():
            assert_same(c.array(values) + 1, values + 1)
            answers[length] += 1

    def await_answers():
        before = dict(answers)
        wait_until(
            lambda: (
                all(answers[n] > before[n] + 1 for n in answers) or any(a.done() for a in askers)
            )
        )

    with ws.connect(mortal.address) as c, ThreadPoolExecutor(len(answers)) as threads:
        askers = [threads.submit(ask, length) for length in answers]
        try:
            await_answers()
            mortal.stop(how)
            mortal.start()
            await_answers()
        finally:
            done.set()
        for asker in askers:
            asker.result()


def test_a_store_waits_for_a_server_that_is_away(mortal):
    with ws.connect(mortal.address) as c, ThreadPoolExecutor(1) as threads:
        c.info()
        mortal.stop()
        with refused("can't reach", StatusCode.UNAVAILABLE), ws.connect(mortal.address) as new:
            new.info()
        storing = threads.submit(c.put, "ids", [1, 2])
        mortal.start()
        assert_same(storing.result(), [1, 2])


def test_a_new_client_waits_if_asked_and_can_be_cancelled_or_closed(mortal):
    async def job():
        async with (
            ws.aio.connect(mortal.address, wait_for_server=True, retry_for=None) as c,
            ws.aio.connect(mortal.address, wait_for_server=True, retry_for=None) as closed,
        ):
            kept = asyncio.create_task(c.put("kept", [1]))
            cancelled = asyncio.create_task(c.put("cancelled", [1]))
            stranded = asyncio.create_task(closed.info())
            await asyncio.sleep(0.2)
            cancelled.cancel()
            await closed.close()
            with pytest.raises(ws.Error):
                await stranded
            mortal.start()
            await kept
            await asyncio.to_thread(c._threads.shutdown)

    mortal.stop()
    asyncio.run(job())
    with ws.connect(mortal.address) as c:
        assert list(c) == ["kept"]


@pytest.mark.parametrize(
    "limit", [{"retry_for": 0}, {"retry_for": 0.3}, {"retry_for": None, "timeout": 0.3}], ids=str
)
def test_retries_end_and_name_the_server(mortal, limit):
    mortal.stop()
    with (
        ws.connect(mortal.address, wait_for_server=True, **limit) as c,
        pytest.raises(ws.Error, match=mortal.address) as caught,
    ):
        c.info()
    assert caught.value.code in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED)
    assert caught.value.request_id is None


def test_a_restart_keeps_what_was_persisted_and_is_blamed_for_the_rest(mortal):
    with ws.connect(mortal.address) as c:
        ids = c.put("ids", [1, 2])
        kept = (ids + 1).store("kept", persist=True)
        version = c.describe("kept").version
        with refused("^(?!.*has restarted)", StatusCode.NOT_FOUND):
            c.describe("other")
        mortal.stop()
        mortal.start()
        for use in ids.numpy, ws.isin(MARKS, ids.astype(np.uint64)).count:
            with refused(f"ids.*{mortal.address} has restarted", StatusCode.NOT_FOUND):
                use()
        assert_same(kept, [2, 3])
        assert [(array.version, array.persisted) for array in c.list()] == [(version, True)]


def test_persist_needs_a_data_folder(c):
    with refused("--data-dir", StatusCode.FAILED_PRECONDITION):
        c.put("ids", [1], persist=True)


@pytest.mark.parametrize("upward", [True, False], ids=["request", "reply"])
@pytest.mark.parametrize("values", [MARK, MARKS], ids=["unary", "stream"])
def test_a_query_is_repeated_when_its_connection_breaks(server, proxy, values, upward):
    with ws.connect(proxy.address, connections=1, retry_for=0) as once:
        proxy.cut_at(MARKER, upward=upward)
        with refused("lost the server", StatusCode.UNAVAILABLE):
            once.array(values).numpy()
    with ws.connect(proxy.address, connections=1) as c:
        proxy.cut_at(MARKER, upward=upward)
        assert_same(c.array(values), values)


@pytest.mark.parametrize("connections", [1, 4])
def test_a_store_is_repeated_if_its_upload_broke(c, proxy, connections):
    with ws.connect(proxy.address, connections=connections) as broken:
        proxy.cut_at(MARKER, upward=True)
        broken.put("ids", MARKS, if_version=0)
    assert_same(c["ids"], MARKS)


def test_what_may_have_taken_effect_is_not_repeated(c, proxy):
    name = MARKER.decode()
    c.put(name, [0])
    with ws.connect(proxy.address) as broken:
        counter = broken[name]
        assert counter.item() == 0
        proxy.cut_at(MARKER, upward=False)
        with refused("may have taken effect", StatusCode.UNAVAILABLE):
            (counter + 1).store(name)
        assert counter.item() == 1
        proxy.cut_at(MARKER, upward=True)
        with refused("may have taken effect", StatusCode.UNAVAILABLE):
            broken.delete(name)
        assert name in broken


def test_a_refusal_is_not_repeated_and_its_id_is_in_the_log(capfd):
    with (
        Server(memory="64MiB") as server,
        ws.connect(server.address) as c,
        server.counting_calls() as calls,
        pytest.raises(ws.Error) as caught,
    ):
        c.arange(1 << 30).numpy()
    error = caught.value
    assert (error.code, calls) == (StatusCode.RESOURCE_EXHAUSTED, {"RunStream": 1})
    assert error.request_id in str(error)
    assert capfd.readouterr().err.count(f"request {error.request_id}:") == 1


def test_a_call_that_waits_in_the_queue_is_kept_alive():
    with (
        ThreadPoolExecutor(2) as threads,
        Server(memory="40MiB") as server,
        Proxy(server, stall_after=8 << 20) as stalling,
        Proxy(server) as watching,
        ws.connect(stalling.address, connections=1) as holder,
        ws.connect(watching.address, retry_for=0) as waiter,
    ):
        holding = threads.submit(holder.array(MARKS).max().item)
        assert stalling.stalled.wait(60)
        waiting = threads.submit(waiter.arange(len(MARKS)).max().item)
        assert watching.kept_alive.wait(60)
        assert not waiting.done()
        stalling.resume()
        assert (holding.result(), waiting.result()) == (MARK[0], len(MARKS) - 1)
