"""Runs the image with no container engine: bubblewrap, over a root that holds little else."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from deployment import DEPLOY, ISOLATED, run
from support import ROOT

GLIBC = re.compile(r"/\S*/(?:ld-linux[^/ ]*|lib(?:c|m|dl|rt|pthread|resolv)\.so\.\d+)")


class Image:
    """The Dockerfile's last stage. Of its base, only glibc and a shell are there."""

    def __init__(self, folder):
        stage = (DEPLOY / "Dockerfile").read_text().rpartition("\nFROM ")[2]

        def instructions(name):
            return re.findall(rf"^{name} (.*)$", stage, re.MULTILINE)

        words = shlex.split(" ".join(instructions("ENV")))
        self.environment = dict(word.split("=", 1) for word in words)
        self.user, self.group = instructions("USER")[0].split(":")
        self.entrypoint = json.loads(instructions("ENTRYPOINT")[0])
        self.health_check = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])

        self.root = folder / "root"
        (self.root / "opt").mkdir(parents=True)
        programs = [shutil.which("warpset"), shutil.which("warpset-server")]
        bundle = folder / "bundle.tgz"
        subprocess.run([ROOT / "scripts/bundle.sh", bundle, *programs], check=True, umask=0o022)
        run("tar", "-C", self.root / "opt", "--same-permissions", "-xzf", bundle)
        for path in {"/bin/sh", *GLIBC.findall(run("ldd", "/bin/sh", *programs))}:
            copy = self.root / Path(path).relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


class Sandboxed:
    """A process under bubblewrap, whose output is the test's own unless `options` say otherwise."""

    def __init__(self, bwrap, arguments, **options):
        reading, writing = os.pipe()
        command = [*bwrap, "--die-with-parent", "--info-fd", str(writing), *arguments]
        self.process = subprocess.Popen(
            command, pass_fds=[writing], env=ISOLATED, text=True, **options
        )
        os.close(writing)
        with open(reading) as info:
            self.pid = json.load(info)["child-pid"]

    def terminate(self, grace_seconds):
        """Gives the exit status."""
        os.kill(self.pid, signal.SIGTERM)
        return self.process.wait(grace_seconds)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()


class Network:
    """A network with only loopback in it, so that real ports and wildcard addresses can be used."""

    def __init__(self, holder):
        self._enter = ["nsenter", f"--target={holder.pid}", "--user", "--net"]
        self._enter.append("--preserve-credentials")

    def run(self, *command, **options):
        """Runs a program of the host's."""
        return run(*self._enter, *command, **options)

    def start(self, image, command, environment=None, secrets=None, volumes=None, **options):
        """Starts a container: PID 1, no capabilities, and only `volumes` to write to.

        `secrets` and `volumes` give the host's path for each path inside.
        """
        arguments = ["--unshare-user", "--uid", image.user, "--gid", image.group]
        arguments += ["--unshare-pid", "--as-pid-1", "--cap-drop", "ALL"]
        arguments += ["--proc", "/proc", "--dev", "/dev", "--clearenv"]
        for name, value in (image.environment | (environment or {})).items():
            arguments += ["--setenv", name, value]
        base = {f"/{path.name}": path for path in image.root.iterdir()}
        for kind, mounts in ("--ro-bind", base | (secrets or {})), ("--bind", volumes or {}):
            for inside, outside in mounts.items():
                arguments += [kind, outside, inside]
        arguments += ["--remount-ro", "/", "--chdir", "/", *command]
        return Sandboxed([*self._enter, "bwrap"], arguments, **options)


@contextlib.contextmanager
def private_network():
    arguments = ["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net"]
    arguments += ["--dev-bind", "/", "/", "sh", "-c", "echo; exec sleep infinity"]
    with Sandboxed(["bwrap"], arguments, stdout=subprocess.PIPE) as holder:
        holder.process.stdout.readline()
        yield Network(holder)
