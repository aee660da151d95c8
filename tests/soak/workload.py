"""What one client of the soak does. Each action checks its answer, and raises if it is wrong."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import grpc
import numpy as np
import warpset as ws
from numpy.typing import NDArray

Keys: TypeAlias = NDArray[np.uint64]
Connected: TypeAlias = ws.Client | ws.aio.Client

SHARED_LISTS = 4
# A call that takes longer has hung.
TIMEOUT = 120


def expect(what: str, got: Any, wanted: Any) -> None:
    np.testing.assert_array_equal(got, wanted, f"a wrong answer to {what}", strict=True)


@contextlib.contextmanager
def allowing(code: grpc.StatusCode) -> Iterator[None]:
    try:
        yield
    except ws.Error as error:
        if error.code != code:
            raise


def ascending_keys(random: np.random.Generator, most_bytes: int) -> Keys:
    """Distinct, and as likely to be tens as to be millions."""
    length = max(1, int((most_bytes // 8) ** random.random()))
    return np.cumsum(random.integers(1, 8, length, np.uint64))


def shared_list(seed: int, limit: int) -> Keys:
    """A list is stored together with its seed, so a reader knows what it must hold."""
    return ascending_keys(np.random.default_rng(seed), limit // 64)


def list_stores(index: int, seed: int, limit: int) -> dict[str, Any]:
    return {f"list{index}": shared_list(seed, limit), f"seed{index}": [seed]}


class Workload:
    """No request but an oversize one needs more than a third of the server's memory `limit`."""

    def __init__(self, address: str, limit: int, seed: list[int]) -> None:
        self.address, self.limit = address, limit
        self.random = np.random.default_rng(seed)
        self.client = ws.connect(address, timeout=TIMEOUT)
        self.counts: Counter[str] = Counter()

    def step(self) -> None:
        weights: dict[Callable[[], None], int] = {
            self.set_query: 6,
            self.group_query: 3,
            self.echo: 2,
            self.replacement: 3,
            self.increment: 1,
            self.cancel: 2,
            self.deadline: 1,
            self.oversize: 2,
        }
        actions = [action for action, weight in weights.items() for _ in range(weight)]
        action = actions[self.random.integers(len(actions))]
        action()
        self.counts[action.__name__] += 1

    def set_query(self) -> None:
        ours = ascending_keys(self.random, self.limit // 24)
        index = self.random.integers(SHARED_LISTS)
        sent, theirs = self.client.array(self.random.permutation(ours)), self.client[f"list{index}"]
        seed, fresh, common, either = self.client.run(
            self.client[f"seed{index}"],
            ws.setdiff1d(sent, theirs),
            ws.intersect1d(sent, theirs),
            ws.count(ws.union1d(sent, theirs)),
        )
        listed = shared_list(seed.item(), self.limit)
        found = np.isin(ours, listed)
        expect("setdiff1d", fresh, ours[~found])
        expect("intersect1d", common, ours[found])
        expect("union1d", either.item(), len(ours) + len(listed) - int(found.sum()))

    def group_query(self) -> None:
        values = ascending_keys(self.random, self.limit // 32)
        groups = int(self.random.integers(1, 5000))
        sent = self.client.array(values)
        kept = sent[sent % 3 != 0]
        group, member = ws.sort(kept % groups, kept)
        keys, sums = self.client.run(*ws.reduce_by_key(group, member, "sum"))
        values = values[values % 3 != 0]
        wanted = np.zeros(groups, np.uint64)
        np.add.at(wanted, values % groups, values)
        expect("reduce_by_key's keys", keys, np.flatnonzero(wanted).astype(np.uint64))
        expect("reduce_by_key's sums", sums, wanted[wanted != 0])

    def echo(self) -> None:
        values = self.bulk()
        expect("~", (~self.client.array(values)).numpy(), ~values)

    def replacement(self) -> None:
        self.client.run(store=self.new_list())

    def increment(self) -> None:
        """The soak compares the total with the increments that were acknowledged."""
        with allowing(grpc.StatusCode.ABORTED):
            (self.client["total"] + 1).store("total")
            self.counts["increments stored"] += 1

    def cancel(self) -> None:
        async def run_briefly() -> None:
            async with ws.aio.connect(self.address, timeout=TIMEOUT) as client:
                try:
                    await asyncio.wait_for(self.doomed_run(client), self.moment())
                except asyncio.TimeoutError:
                    self.counts["cancels in flight"] += 1

        asyncio.run(run_briefly())

    def deadline(self) -> None:
        hurried = ws.connect(self.address, timeout=self.moment())
        with hurried, allowing(grpc.StatusCode.DEADLINE_EXCEEDED):
            self.doomed_run(hurried)

    def oversize(self) -> None:
        client, limit = self.client, self.limit
        ones = client.full(limit // 64, 1, np.uint8)
        requests: list[Callable[[], object]] = [
            lambda: client.put("huge", np.broadcast_to(np.uint8(1), 2 * limit)),
            lambda: client.put("huge", client.full(limit // 5 * 4, 1, np.uint8)),
            lambda: ws.sort(~client.arange(limit // 12)).sum().item(),
            # Only running it shows that this one is too large.
            lambda: ws.concatenate([ones[ones > 0]] * 128).sum().item(),
        ]
        with allowing(grpc.StatusCode.RESOURCE_EXHAUSTED):
            requests[self.random.integers(len(requests))]()
            raise AssertionError("an oversize request was answered")

    def bulk(self) -> Keys:
        """Often large enough to be spread over several connections."""
        return np.arange(self.random.integers(self.limit // 64), dtype=np.uint64) + self.new_seed()

    def doomed_run(self, client: Connected) -> Any:
        """Spends time in every phase. Its stores may or may not take effect, but only together."""
        return client.run(ws.sort(~client.array(self.bulk())), store=self.new_list())

    def new_list(self) -> dict[str, Any]:
        return list_stores(int(self.random.integers(SHARED_LISTS)), self.new_seed(), self.limit)

    def new_seed(self) -> int:
        return int(self.random.integers(2**62))

    def moment(self) -> float:
        """From a millisecond to three seconds."""
        return float(10 ** self.random.uniform(-3, 0.5))
