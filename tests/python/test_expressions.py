"""Laziness, and what an array says of itself."""

import pickle

import grpc
import numpy as np
import pytest
import warpset as ws
from support import assert_same, refused


def test_nothing_is_sent_until_asked_and_then_one_request(c, server):
    with server.counting_calls() as calls:
        fresh = ws.setdiff1d(c.array([3, 1, 2]), [2])
        repr(fresh), repr(c["absent"] + 1)
    assert not calls
    with server.counting_calls() as calls:
        ids, total = c.run(fresh, fresh.sum(), store={"fresh": fresh})
    assert calls == {"Run": 1}
    assert (ids.tolist(), total.tolist()) == ([1, 3], [4])


def test_repr(c):
    x = c.array([1, 2, 3], np.uint8)
    assert repr(x) == "<warpset.Array [1, 2, 3], uint8, length 3>"
    assert repr(ws.unique(x)) == "<warpset.Array unique(...), lazy, uint8, length <= 3>"
    assert repr(c["ids"]) == "<warpset.Array @ids, lazy>"


def test_explain_shows_casts_and_shared_steps(c):
    ids = c.put("ids", np.array([1, 2], np.int32))
    assert (ws.unique(ids) + ws.unique(ids) * 0.5).explain().splitlines() == [
        "s1 = unique(values=@ids)",
        "s2 = cast(values=s1, dtype=float64)",
        "s3 = binary(function=multiply, left=s2, right=float64(0.5))",
        "s4 = binary(function=add, left=s2, right=s3)",
        "return s4",
    ]


def test_timings_name_the_steps(c):
    timings = c.run(ws.sort(c.array([2, 1]))).timings
    assert [(step.id, step.operation) for step in timings.steps] == [("s1", "sort")]


def test_truth_values_and_iteration_say_what_to_do(c):
    with pytest.raises(TypeError, match="no truth value"):
        bool(c.array([1]) == 1)
    with pytest.raises(TypeError, match="numpy"):
        list(c.array([1]))


@pytest.mark.parametrize("resident", [False, True])
def test_a_deep_chain_does_not_recurse(c, resident):
    x = c.put("start", [0, 1]) if resident else c.array([0, 1])
    for _ in range(5000):
        x = x + 1
    assert_same(x, [5000, 5001])
    assert len(x.explain().splitlines()) == 5001


def test_a_doubling_graph_stays_linear(c):
    x = c.put("one", [1])
    for _ in range(62):
        x = x + x
    assert x.item() == 2**62


def test_arrays_need_exactly_one_client(c, server):
    with refused("no client"):
        ws.unique([1]).numpy()
    with ws.connect(server.address) as other:
        with refused("different clients"):
            c.array([1]) + other.array([1])
        with refused("different clients"):
            c.run(other["ids"])


def test_errors_carry_the_request_and_survive_pickling(c):
    with pytest.raises(ws.Error) as caught:
        c.arange(0).min().numpy()
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.code == grpc.StatusCode.INVALID_ARGUMENT
    assert error.request_id in str(error)
    assert "s2" in error.message
    assert caught.value.__context__ is None


def test_likely_slips_are_named(c):
    x = c.array([1, 1])
    for cause, slip in {
        "name is a str": lambda: c.put(5, x),
        "address is a str": lambda: ws.connect(50051),
        r"give n as \(column, op\)": lambda: ws.group_by(x).agg(n="count"),
        "op is a name": lambda: ws.reduce_by_key(x, x, None),
        "goes by its name": lambda: ws.reduce_by_key(x, x, np.sum),
        "pass its columns": lambda: c.run(ws.group_by(x).agg()),
        "a null": lambda: c.array([None, 1], float),
        "strings": lambda: c.array(["1"], float),
    }.items():
        with refused(cause):
            slip()
    assert_same(ws.unique(x, True)[1], [0])  # NumPy's second argument asks for indices.


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max", "mean", "any", "all", "cumsum"])
def test_numpys_reductions_stay_lazy(c, name):
    reduce, values = getattr(np, name), np.array([3, 1, 2])
    for lazy in reduce(c.array(values)), reduce(c.array(values), axis=0):
        assert isinstance(lazy, ws.Array)
        assert_same(lazy, reduce(values))
    with refused("no axis 1"):
        reduce(c.array(values), axis=1)
    with refused("no out="):
        reduce(c.array(values), out=np.empty(3))


def test_arange_with_a_stop_points_to_start(c):
    with refused(r"arange\(8, start=2\)"):
        c.arange(2, 10)
    assert_same(c.arange(8, start=2), np.arange(2, 10))


def test_a_closed_client_says_so(server):
    closed = ws.connect(server.address)
    closed.close()
    for call in closed.info, closed.arange(900_000).numpy, lambda: "ids" in closed:
        with refused("closed", grpc.StatusCode.FAILED_PRECONDITION):
            call()
