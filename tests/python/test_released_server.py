"""What a released server makes of this client's requests: it drops the fields that it lacks."""

import first_release
import pytest
import warpset as ws
from google.protobuf import message_factory
from warpset._connections import Connections


@pytest.fixture
def last_plan(monkeypatch):
    """Gives the last plan that was sent, and the same as 0.1.0's proto has it."""
    pool, sent, call = first_release.descriptors(), [], Connections.call
    released = message_factory.GetMessageClass(pool.FindMessageTypeByName("warpset.v1.Plan"))

    def recorded(self, method, request, *others):
        sent.append(request)
        return call(self, method, request, *others)

    def both():
        plan = sent[-1].plan
        known = released.FromString(plan.SerializeToString())
        known.DiscardUnknownFields()
        return plan, type(plan).FromString(known.SerializeToString())

    monkeypatch.setattr(Connections, "call", recorded)
    return both


def test_released_calls_need_nothing_new(c, last_plan):
    optout = c.put("optout", {3, 1})
    c.run(ws.isin([1], optout), store={"fresh": ws.setdiff1d([1, 2], optout)})
    plan, known = last_plan()
    plan.ClearField("identifiers")
    assert known == plan


def test_a_guard_or_an_update_is_refused_and_never_ignored(c, last_plan):
    """That server refuses a step with no operation as unknown to its version."""
    for call in lambda: c.put("ids", [1], max_shrink=0.5), lambda: c.update("ids", add=[2]):
        call()
        assert None in [step.WhichOneof("operation") for step in last_plan()[1].steps]
