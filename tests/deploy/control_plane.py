"""A real etcd, kube-apiserver and kube-controller-manager, on loopback."""

import contextlib
import json
import secrets

from deployment import CHART, daemon, eventually, free_address, run, settings

CONTROLLERS = "deployment,replicaset,statefulset,serviceaccount,disruption,garbagecollector"


class Namespace:
    """One that enforces the restricted Pod Security profile."""

    def __init__(self, folder, name):
        self.name = name
        self._variables = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}

    def create(self):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.apply("v1", "Namespace", self.name, labels=labels)
        eventually(lambda: self.get("serviceaccount/default"))
        return self

    def kubectl(self, *arguments, stdin=""):
        return run("kubectl", "--namespace", self.name, *arguments, stdin=stdin, **self._variables)

    def helm(self, *arguments):
        return run("helm", "--namespace", self.name, *arguments, **self._variables)

    def deploy(self, *values, chart=CHART):
        """Installs or upgrades the release `warpset`."""
        return self.helm("upgrade", "--install", "warpset", chart, *settings(*values))

    def get(self, *arguments):
        found = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found.get("items", found)

    def apply(self, version, kind, name, labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}}
        body = {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(body))

    def patch(self, target, *flags, **fields):
        self.kubectl("patch", target, "--type=merge", "--patch", json.dumps(fields), *flags)


@contextlib.contextmanager
def control_plane(folder):
    """Gives a function that makes a Namespace."""
    etcd, peer, api = free_address(), free_address(), free_address()
    token, key = secrets.token_hex(), folder / "accounts.key"
    run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
    (folder / "users.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://{api}", "certificate-authority": "apiserver.crt"}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    store = daemon(
        "etcd",
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls=http://{etcd}",
        f"--advertise-client-urls=http://{etcd}",
        f"--listen-peer-urls=http://{peer}",
        "--logger=zap",
        "--log-level=error",
        "--unsafe-no-fsync",
    )
    server = daemon(
        "kube-apiserver",
        f"--etcd-servers=http://{etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={api.split(':')[1]}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/users.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=192.0.2.0/24",
        "--endpoint-reconciler-type=none",
    )
    controllers = daemon(
        "kube-controller-manager",
        f"--kubeconfig={folder}/kubeconfig",
        f"--controllers={CONTROLLERS}",
        "--leader-elect=false",
        "--secure-port=0",
    )
    with store, server:
        eventually(lambda: Namespace(folder, "default").kubectl("get", "--raw=/readyz"))
        with controllers:
            yield lambda name: Namespace(folder, name).create()
