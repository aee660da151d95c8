"""The real server, linked with hooks under its back end: see faults.h."""

import itertools
import os
import shutil

import grpc
import numpy as np
import pytest
import warpset as ws
from support import Server, assert_same, refused, wait_until

PASSES, REFUSALS, FAULT = range(3)
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"

# Enough for several threads, and too little for the CPU to map pages of its own.
LENGTH = 90_000
RANDOM = np.random.default_rng(1)
KEYS, OTHER = RANDOM.integers(0, 50_000, (2, LENGTH), np.int32)

# Each takes an unsorted resident array and an uploaded one.
PLANS = {
    "sets": lambda x, y: [f(x, y) for f in (ws.setdiff1d, ws.intersect1d, ws.union1d, ws.setxor1d)],
    "merge": lambda x, y: ws.merge(ws.sort(x), ws.sort(y), values=(x, y)),
    "sort": lambda x, y: ws.sort(x, y, y.astype(np.float32), descending=True),
    "groups": lambda x, y: list(
        ws.group_by({"a": x % 7, "b": y % 9}).agg(total=(y, "sum"), mean=(x, "mean")).values()
    ),
    "runs": lambda x, y: ws.reduce_by_key(x, y, "max", gap=9000),
    "unique": lambda x, y: ws.unique(ws.concatenate([x[::3], y[5:900]]), return_counts=True),
    "search": lambda x, y: [ws.isin(x, y), ws.searchsorted(ws.sort(x), y), x[y]],
    "masks": lambda x, y: [x[y > 49_000], ws.ballot(x < y), ws.where(x < y, -x, 7)],
    "folds": lambda x, y: [x.sum(), y.mean(), x.min(), ws.cumsum(y), ws.fill(x, 1, 5, 50)],
}


@pytest.fixture
def orders(tmp_path, monkeypatch):
    """What the servers of this test are to do."""
    (tmp_path / "warpset-server").symlink_to(shutil.which("warpset-faulty-server"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("WARPSET_TEST_FAULTS", str(tmp_path / "orders"))
    return np.memmap(tmp_path / "orders", np.int64, "w+", shape=3)


def is_at_rest(c):
    memory = c.info().memory
    return memory["used_bytes"] == memory["resident_bytes"]


@pytest.mark.parametrize("plan", PLANS)
def test_a_refusal_of_each_allocation_in_turn_leaks_nothing_and_stores_all_or_none(plan, orders):
    with Server() as server, ws.connect(server.address, timeout=120) as c:
        outputs = PLANS[plan](c["x"], c.array(OTHER))
        stores = {"first": outputs[0], "part": outputs[-1][1:]}
        c.put("x", KEYS)
        expected = c.run(*outputs)

        failures = 0
        for passes in itertools.count():
            c.run(store={"x": KEYS, "first": [-1], "part": [-2]})
            # Two, because a pool trims itself and asks again.
            orders[[PASSES, REFUSALS]] = passes, 2
            try:
                results = c.run(*outputs, store=stores)
            except ws.Error as error:
                results = error
            reached, orders[REFUSALS] = orders[REFUSALS] < 2, 0

            if isinstance(results, ws.Error):
                assert reached
                assert results.code == grpc.StatusCode.RESOURCE_EXHAUSTED, results
                failures += 1
                stored = [-1], [-2]
            else:
                for result, wanted in zip(results, expected, strict=True):
                    assert_same(result, wanted)
                stored = expected[0], expected[-1][1:]
            for name, wanted in zip(["x", *stores], [KEYS, *stored], strict=True):
                assert_same(c[name], wanted)
            wait_until(lambda: is_at_rest(c))
            if not reached:
                break
        assert failures > len(outputs)


def test_a_pool_outlives_one_refusal(orders):
    with Server() as server, ws.connect(server.address, timeout=120) as c:
        orders[REFUSALS] = 1
        assert_same(ws.sort(c.array(KEYS)), np.sort(KEYS))
        assert orders[REFUSALS] == 0


def test_a_sticky_error_turns_health_to_not_serving_and_exits_non_zero(orders, capfd):
    with (
        Server("--drain-timeout=2s") as server,
        ws.connect(server.address, timeout=120) as c,
        grpc.insecure_channel(server.address) as channel,
    ):
        health = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=120)
        assert next(health) == SERVING
        orders[FAULT] = 1
        with refused(None, grpc.StatusCode.INTERNAL):
            c.arange(10).sum().item()
        assert next(health) == NOT_SERVING
        assert server._process.wait(120) == 1
    assert "faulted" in capfd.readouterr().err
