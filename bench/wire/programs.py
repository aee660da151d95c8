"""Starts the programs that the benchmark measures, and makes sure that they end."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 40


def report_of(*command: object, env: Mapping[str, str] | None = None) -> Any:
    """The JSON that a program prints."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        env={**os.environ, **(env or {})},
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return json.loads(done.stdout)


@dataclass
class Started:
    process: subprocess.Popen[str]
    first_line: str

    def finish(self) -> Any:
        """Closes its input, and gives the JSON that it then prints."""
        output, _ = self.process.communicate(timeout=TIMEOUT_SECONDS)
        if self.process.returncode != 0:
            raise RuntimeError(f"a background program exited with {self.process.returncode}")
        return json.loads(output)

    def resident_bytes(self) -> int:
        with open(f"/proc/{self.process.pid}/statm") as counts:
            return int(counts.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def started(*command: object, env: Mapping[str, str] | None = None) -> Iterator[Started]:
    """A program that prints a line when it is ready."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    ) as process:
        watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        try:
            assert process.stdout
            line = process.stdout.readline().strip()
            watchdog.cancel()
            if not line:
                raise RuntimeError(f"{command[0]} didn't start")
            yield Started(process, line)
        finally:
            watchdog.cancel()
            process.kill()


@contextlib.contextmanager
def warpset_server(backend: str, *flags: object) -> Iterator[tuple[str, Started]]:
    """A server's address, and its process."""
    listen = ("--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0")
    with started("warpset-server", "--backend", backend, *listen, *flags) as server:
        yield server.first_line.partition(",")[0].split()[-1], server


@contextlib.contextmanager
def self_signed() -> Iterator[tuple[Path, Path]]:
    """A certificate for 127.0.0.1, and its key."""
    request = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    names = "-subj /CN=warpset -addext subjectAltName=IP:127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "cert.pem"), Path(folder, "key.pem")
        command = [*request.split(), *names.split(), "-out", str(certificate), "-keyout", str(key)]
        subprocess.run(command, check=True, capture_output=True)
        yield certificate, key
