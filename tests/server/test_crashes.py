"""kill -9 at random moments during updates, folds, renames and the change of format.

$WARPSET_CRASH_KILLS says how often. With `pytest -s`, it prints where the kills landed.
"""

import itertools
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from raw_calls import LAYOUTS, Raw
from support import APART, Server

KILLS = int(os.environ.get("WARPSET_CRASH_KILLS", "8"))
KILLS_PER_FOLDER = 4


class Writer:
    """Updates its own keys of a set over and over, and knows what a restart may find.

    Update n adds a key for good, and swaps the `window` keys of update n - 1 for its own.
    """

    def __init__(self, number, name, dtype, window):
        self.name = name
        self._number, self._dtype, self._window = number, dtype, window
        self.acknowledged = self._attempted = 0
        self._sent_to, self._version = {}, 0

    def _keys(self, *lists):
        """A key's last 8 bytes are the writer's number and a count, in key order."""
        words = np.concatenate(lists).astype(np.uint64) + np.uint64(self._number << 56)
        if self._dtype == "uint64":
            return words
        rows = np.zeros((len(words), LAYOUTS[self._dtype].itemsize // 8), ">u8")
        rows[:, -1] = words
        return rows.view(LAYOUTS[self._dtype]).ravel()

    def _window_of(self, update):
        return (update << 32) + np.arange(self._window if update else 0)

    def _state_after(self, update):
        return self._keys(np.arange(1, update + 1), self._window_of(update)).tobytes()

    def _send(self, raw, update):
        add = self._keys([update], self._window_of(update))
        remove = self._keys(self._window_of(update - 1))
        name = self._sent_to.setdefault(update, self.name)
        answer = raw.update(name, add, remove, self._dtype, id=f"{self._number}.{update}")
        assert (answer.added, answer.removed) == (len(add), len(remove))
        return answer

    def _found(self, raw):
        keys = raw.get(self.name)
        words = keys
        if self._dtype != "uint64":
            words = keys.view(">u8").reshape(-1, keys.itemsize // 8)[:, -1]
        return keys[words >> np.uint64(56) == self._number].tobytes()

    def step(self, raw):
        self._attempted = self.acknowledged + 1
        answer = self._send(raw, self._attempted)
        assert answer.version > self._version
        self.acknowledged, self._version = self._attempted, answer.version
        return answer

    def check(self, raw):
        found = self._found(raw)
        assert found in (self._state_after(self.acknowledged), self._state_after(self._attempted))
        assert raw.describe(self.name).version >= self._version
        if self._attempted > self.acknowledged:
            took_effect = found == self._state_after(self._attempted)
            assert Writer.step(self, raw).repeated == took_effect
        if self.acknowledged:
            assert self._send(raw, random.randint(1, self.acknowledged)).repeated
        assert self._found(raw) == self._state_after(self.acknowledged)


class Renamer(Writer):
    """Also renames its set after each update."""

    _next_name = None

    def step(self, raw):
        super().step(raw)
        self._next_name = f"moved.{self.acknowledged}"
        raw.rename(self.name, self._next_name)
        self.name = self._next_name

    def check(self, raw):
        (name,) = [name for name in raw.names() if name.startswith("moved")]
        assert name in (self.name, self._next_name)
        self.name = name
        super().check(raw)


def write_until_killed(writer, raw):
    try:
        while True:
            writer.step(raw)
    except grpc.RpcError as error:
        if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            raise


def kill_under_writes(server, raw, writers, seconds):
    with ThreadPoolExecutor(len(writers)) as threads:
        running = [threads.submit(write_until_killed, writer, raw) for writer in writers]
        time.sleep(random.uniform(0, seconds))
        if random.random() < 0.1:
            os.kill(server.pid, signal.SIGTERM)
            time.sleep(random.uniform(0, 0.1))
        server.stop()
    for each in running:
        each.result()


def kill_while_starting(folder):
    command = ["warpset-server", "--data-dir", folder, "--memory-limit", "256MiB"]
    command += ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--backend", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as starting:
        time.sleep(random.uniform(0, 0.1))
        starting.kill()


def landings(folder):
    """What the files say was under way."""
    files = [path.name for path in folder.iterdir()]
    arrays = Counter(file.split("@")[0] for file in files if file.endswith(".npy"))
    logged = any(file.endswith(".log") and (folder / file).stat().st_size > 16 for file in files)
    if "warpset-format-1" in files:
        assert not any(file.endswith((".log", "@uuid.npy")) for file in files)
        yield "before the change of format"
    elif not logged:
        yield "in format 2, with no record"
    if any(file.startswith("warpset-draft-") for file in files):
        yield "while a fold was written or a log begun"
    if max(arrays.values()) > 1:
        yield "while a fold was committed"


def test_nothing_acknowledged_is_lost_and_nothing_removed_comes_back(tmp_path):
    random.seed(1)
    seen = Counter()
    for first in range(0, KILLS, KILLS_PER_FOLDER):
        folder = tmp_path / str(first)
        writers = [Writer(number, "shared", "uint64", 3) for number in range(3)]
        writers += [Renamer(0, "moved", "uint64", 3), Writer(0, "large", "uint64", 50_000)]
        with Server("--data-dir", folder, listen=APART, memory="256MiB") as server:
            for kill in itertools.count():
                with Raw(server) as raw:
                    if kill == 0:
                        for name in "shared", "moved", "large":
                            raw.put(name, [], persist=True)
                    if kill == 1:
                        raw.put("ids", [], "uuid", persist=True)
                        writers.append(Writer(0, "ids", "uuid", 4_000))
                    for writer in writers:
                        writer.check(raw)
                    assert {file.suffix for file in (folder / "_damaged").iterdir()} <= {".torn"}
                    if kill == min(KILLS_PER_FOLDER, KILLS - first):
                        break
                    # The first kill is aimed at the change of format.
                    kill_under_writes(server, raw, writers, 0.15 if kill else 0.004)
                seen.update(["kills", *landings(folder)])
                if random.random() < 0.25:
                    kill_while_starting(folder)
                    seen["more kills during a start"] += 1
                server.start()
        seen["acknowledged updates"] += sum(writer.acknowledged for writer in writers)
        shutil.rmtree(folder)
    print(dict(seen))
    assert seen["kills"] == KILLS
