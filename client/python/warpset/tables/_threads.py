"""Work on several threads that keeps its order, and runs only a few items ahead."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, islice
from typing import Generic, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    tasks: Generator[Task, None, None], do: Callable[[Task], Result], threads: int
) -> Generator[Result, None, None]:
    """One more thread draws the tasks. With the caller's, `threads` + 1 results are held at most.

    Errors come in their place too, so the one that is raised is the first.
    """
    reader = ThreadPoolExecutor(1, "warpset-table-reader")
    workers = ThreadPoolExecutor(threads, "warpset-table-worker")

    def finish(read: Future[Task | None]) -> list[Result]:
        task = read.result()
        return [] if task is None else [do(task)]

    def start() -> Future[list[Result]]:
        return workers.submit(finish, reader.submit(lambda: next(tasks, None)))

    try:
        pending = deque(start() for _ in range(threads))
        while results := pending.popleft().result():
            pending.append(start())
            yield results.pop()
    finally:
        # After an error, nothing waits for a call that a worker is still retrying.
        workers.shutdown(wait=False, cancel_futures=True)
        reader.submit(tasks.close)
        reader.shutdown(wait=False)


def chained(
    parts: Iterable[tuple[Iterator[Result], int]], threads: int, ahead: int
) -> Iterator[Result]:
    """The items of each iterator in turn, drawn side by side and about `ahead` items early.

    Each iterator comes with its likely length, and stays on one thread.
    """
    executors = [ThreadPoolExecutor(1, "warpset-table-decoder") for _ in range(threads)]
    pending: deque[Future[list[Result]]] = deque()
    try:
        for (items, length), executor in zip(parts, cycle(executors)):
            for most in [1] * (length - 1) + [None]:
                pending.append(executor.submit(list, islice(items, most)))
                if len(pending) > ahead:
                    yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        for executor in executors:
            executor.shutdown(wait=False, cancel_futures=True)


class Batcher(Generic[Task, Result]):
    """Does in one call the tasks that threads bring while the call before it runs.

    `do` gives a result for each task. Its error is raised in all of their threads.
    """

    def __init__(self, do: Callable[[list[Task]], Iterable[Result]], most_tasks: int) -> None:
        self._do = do
        self._most_tasks = most_tasks
        self._waiting: deque[tuple[Task, Future[Result]]] = deque()
        self._thread = ThreadPoolExecutor(1, "warpset-table-batcher")

    def run(self, task: Task) -> Result:
        result: Future[Result] = Future()
        self._waiting.append((task, result))
        self._thread.submit(self._run_waiting)
        return result.result()

    def _run_waiting(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._most_tasks))]
        try:
            results = list(self._do([task for task, _ in batch])) if batch else []
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
