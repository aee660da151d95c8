"""What the server says that it would run, and running a plan as written."""

import asyncio

import numpy as np
import pytest
import warpset as ws
from grpc import StatusCode
from support import Proxy, assert_same, refused

ROWS = 2_000_000


def test_local_data_is_only_declared(c, server):
    x = c.array(np.arange(ROWS, dtype=">i8"))
    with server.counting_calls() as calls:
        text = (x[x > 5] * 2).sum().explain(physical=True)
    assert calls == {"Explain": 1}
    assert f"input0: int64[{ROWS}]" in text
    assert "fused_reduce" in text


def test_it_takes_the_arguments_of_run_and_stores_nothing(c):
    x = c.put("x", c.arange(ROWS) % 7)
    doubled = x[x > 5] * 2
    assert c.explain([x, ws.count(x)], store={"y": x}) == "return @x\ncount @x\nstore @x"
    assert "fused_map" in c.explain(store={"y": doubled}, physical=True)
    assert "fused" not in c.explain(store={"y": doubled}, physical=True, optimize=False)
    assert list(c) == ["x"]


def test_it_sees_the_arrays_as_they_are_now(c, server):
    x = c.put("x", [1, 2])
    with ws.connect(server.address) as other:
        other.put("x", np.float32([1, 2, 3]))
    assert "@x: float32[3]" in (x + 1).explain(physical=True)
    with refused("absent", StatusCode.NOT_FOUND):
        c["absent"].explain(physical=True)


@pytest.mark.parametrize("rows", [10, ROWS], ids=["unary", "stream"])
def test_the_server_is_told_not_to_optimize(c, server, rows):
    x = c.arange(rows) + 1
    assert_same(c.run(x, optimize=False)[0], np.arange(rows) + 1)
    # The plan ends with the output, which is step s2, and then its field 3 with the value false.
    with Proxy(server) as proxy:
        proxy.cut_at(b"s2\x18\x00", upward=True)

        def run(**options):
            with ws.connect(proxy.address, retry_for=0, connections=1) as through:
                return through.run(through.arange(rows) + 1, **options)

        assert len(run()[0]) == rows
        with refused("lost the server", StatusCode.UNAVAILABLE):
            run(optimize=False)


@pytest.mark.usefixtures("c")
def test_the_asyncio_client_awaits_both(server):
    async def job():
        async with ws.aio.connect(server.address) as c:
            total = (c.arange(ROWS) + 1).sum()
            assert "fused_reduce" in await c.explain(total, physical=True)
            assert "fused" not in await c.explain(total, physical=True, optimize=False)
            assert_same((await c.run(total, optimize=False))[0], ROWS * (ROWS + 1) // 2)

    asyncio.run(job())
