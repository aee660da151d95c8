import re
from pathlib import Path

import yaml
from deployment import alerts, run
from support import ROOT

CASES = Path(__file__).with_name("alert_cases.yaml")


def test_alerts_fire_when_they_should():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)


def test_each_alert_has_a_case_and_a_runbook_entry():
    names = [alert["alert"] for alert in alerts()]
    assert re.findall(r"(?m)^## (Warpset\w+)$", (ROOT / "docs/runbook.md").read_text()) == names
    cases = yaml.safe_load(CASES.read_text())["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == set(names)


def test_each_expression_ends_with_its_threshold():
    for alert in alerts():
        assert re.search(r" [<>] [0-9.]+\Z", alert["expr"]), alert["alert"]
