"""A real Prometheus, configured as in the compose file, but quicker."""

import contextlib
import http.client
import json
import shutil
import urllib.parse

import yaml
from deployment import ALERTS, DEPLOY, Failed, daemon, free_address

# What Grafana would fill in. The windows are long enough to hold a whole test.
VARIABLES = {"$job": "warpset", "$instance": ".*", "$__rate_interval": "10m", "$__range": "1h"}
# What the Prometheus Operator would add.
LABELS = {"namespace": "team", "pod": "warpset-0"}


class Prometheus:
    def __init__(self, address):
        self._address = address

    def ask(self, path, **parameters):
        with contextlib.closing(http.client.HTTPConnection(self._address, timeout=60)) as link:
            link.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            reply = link.getresponse()
            if reply.status != 200:
                raise Failed(reply.read())
            return json.load(reply)["data"]

    def query(self, expression):
        """Gives (labels, value) pairs."""
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        found = self.ask("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def firing(self):
        return {labels["alertname"] for labels, _ in self.query('ALERTS{alertstate="firing"}')}


@contextlib.contextmanager
def watching(server, folder):
    address = free_address()
    shutil.copy(ALERTS, folder)
    config = yaml.safe_load((DEPLOY / "compose/prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    [job] = config["scrape_configs"]
    job["static_configs"] = [{"targets": [server._metrics], "labels": LABELS}]
    (folder / "prometheus.yaml").write_text(json.dumps(config))
    with daemon(
        "prometheus",
        f"--config.file={folder}/prometheus.yaml",
        f"--storage.tsdb.path={folder}/metrics",
        f"--web.listen-address={address}",
    ):
        yield Prometheus(address)
