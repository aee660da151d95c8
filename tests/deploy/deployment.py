"""The files under deploy/, and the programs that check them."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import time

import pytest
import yaml
from support import ROOT

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm/warpset"
ALERTS = CHART / "files/alerts.yaml"
DASHBOARD = CHART / "files/dashboard.json"
VERSION = re.search(r"project\(warpset VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
# No test may reach the cluster or the engine of whoever runs it.
ISOLATED = {
    "PATH": os.environ["PATH"],
    "KUBECONFIG": os.devnull,
    "DOCKER_HOST": f"unix://{os.devnull}",
}


def give_up(reason):
    """Skips the test, except in CI, where nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{reason}; see docs/development.md")


def need(program):
    if shutil.which(program) is None:
        give_up(f"{program} isn't installed")


class Failed(Exception):
    """A program's exit status wasn't 0. The message is all that it printed."""


def run(*command, stdin="", **variables):
    """Gives the standard output."""
    need(command[0])
    done = subprocess.run(
        command, input=stdin, env=ISOLATED | variables, capture_output=True, text=True, timeout=200
    )
    if done.returncode != 0:
        raise Failed(done.stdout + done.stderr)
    return done.stdout


@contextlib.contextmanager
def daemon(*command):
    need(command[0])
    with subprocess.Popen(command, env=ISOLATED) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(attempt):
    """Gives the first true result of `attempt`, which may fail meanwhile."""
    deadline = time.monotonic() + 180
    while True:
        late = time.monotonic() > deadline
        with contextlib.suppress(*(() if late else (Failed, OSError))):
            if result := attempt():
                return result
        assert not late
        time.sleep(0.25)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def settings(*values):
    return [f"--set={value}" for value in ("image.repository=warpset", *values)]


def render(*values, release="demo"):
    """The chart's objects, by kind and name."""
    text = run("helm", "template", release, CHART, "--namespace=team", *settings(*values))
    return {(o["kind"], o["metadata"]["name"]): o for o in yaml.safe_load_all(text) if o}


def alerts():
    return yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
