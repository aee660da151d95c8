import os
import re
import shutil
from pathlib import Path

import grpc
import numpy as np
import warpset as ws
import yaml
from deployment import alerts, eventually, need, run
from monitoring import watching
from support import ROOT, Server, refused

CASES = Path(__file__).with_name("alert_cases.yaml")
RUNBOOK = (ROOT / "docs/runbook.md").read_text()


def test_alerts_fire_when_they_should():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)


def test_each_alert_has_a_case_and_a_runbook_entry():
    names = [alert["alert"] for alert in alerts()]
    assert re.findall(r"(?m)^## (Warpset\w+)$", RUNBOOK) == names
    cases = yaml.safe_load(CASES.read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == set(names)


def test_each_expression_ends_with_its_threshold():
    for alert in alerts():
        assert re.search(r" [<>] [0-9.]+\Z", alert["expr"]), alert["alert"]


def test_a_scrape_sees_a_fault_before_the_server_exits(tmp_path, monkeypatch):
    need("warpset-faulty-server")
    (tmp_path / "warpset-server").symlink_to(shutil.which("warpset-faulty-server"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("WARPSET_TEST_FAULTS", str(tmp_path / "orders"))
    orders = np.memmap(tmp_path / "orders", np.int64, "w+", shape=3)
    with Server() as server, watching(server, tmp_path) as prometheus:
        eventually(lambda: prometheus.query("warpset_backend_healthy == 1"))
        orders[-1] = 1
        with ws.connect(server.address) as client, refused(None, grpc.StatusCode.INTERNAL):
            client.arange(10).sum().item()
        assert eventually(prometheus.firing) == {"WarpsetGpuFault"}


def test_the_runbook_ends_an_alert_for_a_damaged_file(tmp_path):
    folder = tmp_path / "arrays"
    with Server(f"--data-dir={folder}") as server, ws.connect(server.address) as client:
        client.put("ids", [1, 2, 3], persist=True)
    [file] = folder.glob("*.npy")
    file.write_bytes(file.read_bytes()[:-1])
    with Server(f"--data-dir={folder}") as server, watching(server, tmp_path) as prometheus:
        assert eventually(prometheus.firing) == {"WarpsetDamagedFiles"}
        [aside] = re.findall(r"rm -r /var/lib/warpset/(\S+)", RUNBOOK)
        shutil.rmtree(tmp_path / aside)
        eventually(lambda: not prometheus.firing())
