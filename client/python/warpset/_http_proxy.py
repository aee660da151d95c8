"""Exceptions to gRPC's use of $grpc_proxy, $https_proxy and $http_proxy."""

import ipaddress
import os
import re

_SCHEME = re.compile(r"^(dns:///|dns:|ipv[46]:)")


def bypasses_proxy(target: str, name: str | None) -> bool:
    """Whether `target` is on this machine, or is a replica of a `name` that $no_proxy lists.

    gRPC would send the first to the proxy, and never sees the second's name.
    """
    if target.startswith("unix-abstract:") or is_loopback(_host(target)):
        return True
    return name is not None and _is_in_no_proxy(_host(name))


def may_use_proxy(target: str, name: str | None) -> bool:
    """Where in doubt, True."""
    if os.environ.get("GRPC_ADDRESS_HTTP_PROXY"):
        return True
    is_set = any(os.environ.get(f"{scheme}_proxy") for scheme in ("grpc", "https", "http"))
    return is_set and not bypasses_proxy(target, name) and not _is_in_no_proxy(_host(target))


def _host(target: str) -> str:
    """In lower case, and without brackets."""
    rest = _SCHEME.sub("", target).lower()
    return rest[1:].partition("]")[0] if rest.startswith("[") else rest.partition(":")[0]


def is_loopback(host: str) -> bool:
    """Linux takes the unspecified address, which a server's log may show, for loopback."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.removesuffix(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _is_in_no_proxy(host: str) -> bool:
    """By gRPC's rule, so that a name matches however many addresses it has."""
    listed = os.environ.get("no_grpc_proxy", os.environ.get("no_proxy", ""))  # noqa: SIM112
    suffixes = (entry.strip().lower() for entry in listed.split(","))
    return any(suffix and host.endswith(suffix) for suffix in suffixes)
