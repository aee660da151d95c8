"""The Dockerfile's last stage and the compose file, as far as they go without an engine."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from containers import private_network
from deployment import DEPLOY, VERSION, Failed, eventually, run

COMPOSE = DEPLOY / "compose"
TOKEN = "t" * 32


def compose(*files):
    arguments = [f"--file={COMPOSE / name}" for name in files]
    return json.loads(run("docker-compose", *arguments, "config", "--format=json"))


def test_anyone_may_run_the_bundle(image):
    """In the image root owns it, while under bubblewrap the server's own user does."""
    bundle = image.root / "opt/warpset"
    for path in bundle, *bundle.rglob("*"):
        needed = 0o004 if path.parent.name == "lib" else 0o005
        assert path.stat().st_mode & needed == needed, path


def test_the_image_is_never_open_by_accident(image):
    with (
        private_network() as network,
        network.start(image, image.entrypoint, stderr=subprocess.PIPE) as server,
    ):
        assert server.process.wait(60) != 0
        assert "--allow-anonymous" in server.process.stderr.read()


def test_the_composed_server_runs_without_root_or_a_gpu(image, tmp_path):
    service = compose("compose.yaml")["services"]["warpset"]
    assert service["image"] == f"warpset:{VERSION}"
    assert image.user != "0"
    (tmp_path / "tokens").write_text(TOKEN)
    (tmp_path / "volume").mkdir()
    mounts = {
        "secrets": {service["secrets"][0]["target"]: tmp_path / "tokens"},
        "volumes": {service["volumes"][0]["target"]: tmp_path / "volume"},
    }
    [scrape] = yaml.safe_load((COMPOSE / "prometheus.yaml").read_text())["scrape_configs"]
    metrics = scrape["static_configs"][0]["targets"][0].replace("warpset", "http://127.0.0.1")
    fetch = f"import urllib.request as r; print(r.urlopen('{metrics}/metrics').read().decode())"
    command = image.entrypoint + service["command"]

    with private_network() as network, network.start(image, command, **mounts) as server:

        def healthy():
            assert server.process.poll() is None
            with network.start(image, image.health_check) as check:
                return check.process.wait() == 0

        eventually(healthy)
        client = "warpset", f"--server=127.0.0.1:{service['ports'][0]['target']}"
        network.run(*client, "put", "ids", "-", "--persist", stdin="9 4", WARPSET_TOKEN=TOKEN)
        assert list(tmp_path.glob("volume/**/*.npy"))
        with pytest.raises(Failed, match="token"):
            network.run(*client, "ls")
        assert 'backend="cpu"' in network.run("python", "-c", fetch)
        assert server.terminate(int(service["stop_grace_period"].removesuffix("s"))) == 0


def test_the_compose_files_fit_together():
    services = compose("compose.yaml", "compose.gpu.yaml")["services"]
    assert services["warpset"]["deploy"]["resources"]["reservations"]["devices"][0]["count"] == 1
    build = services["warpset"]["build"]
    assert Path(build["context"], build["dockerfile"]) == DEPLOY / "Dockerfile"

    mounted = {}
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        binds = [volume for volume in service["volumes"] if volume["type"] == "bind"]
        mounted |= {Path(v["target"]): yaml.safe_load(Path(v["source"]).read_text()) for v in binds}

    [rules] = mounted[Path("/etc/prometheus/prometheus.yml")]["rule_files"]
    assert "groups" in mounted[Path("/etc/prometheus", rules)]
    provisioning = Path("/etc/grafana/provisioning")
    [source] = mounted[provisioning / "datasources/prometheus.yaml"]["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    [provider] = mounted[provisioning / "dashboards/warpset.yaml"]["providers"]
    assert "panels" in mounted[Path(provider["options"]["path"], "warpset.json")]
