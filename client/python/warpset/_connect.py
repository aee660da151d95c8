"""Makes a client from its options."""

import os

from warpset._arguments import Duration, to_seconds
from warpset._client import Client
from warpset._credentials import Credentials, Path
from warpset._error import invalid
from warpset._replicas import Replicas, RetryPolicy

__all__ = ["connect"]


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    tls: bool | None = None,
    tls_ca: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    tls_server_name: str | None = None,
    timeout: Duration | None = None,
    retry_for: Duration = 30,
    wait_for_server: bool = False,
    connections: int = 4,
    progress: bool = False,
) -> Client:
    """A client for the server at `address`, which connects when it is first used.

    The address is "host:port" or "unix:path"; by default $WARPSET_SERVER, or 127.0.0.1:50051.
    Where it stands for several servers, as a list with commas or a name with several addresses,
    requests that name no resident array go to each in turn, and the others to the first.
    Large arrays are spread over `connections` connections, or up to twice as many if the server is
    on this machine, and `progress` shows their transfer, with tqdm.

    `timeout` limits each request, its retries included. One that is safe to repeat is retried for
    up to `retry_for`, but unless `wait_for_server`, only once the client has reached a server.

    `tls` checks the server against the system's authorities, or those in the PEM file `tls_ca`,
    and against the address's host, or `tls_server_name`. The files `tls_cert` and `tls_key` are
    for a server that asks for a client certificate. Each of the four implies `tls`. These and
    `token` default to the `warpset` command's variables, such as $WARPSET_TOKEN.
    """
    if connections < 1:
        raise invalid(f"connections must be at least 1, not {connections}")
    address = address or os.environ.get("WARPSET_SERVER") or "127.0.0.1:50051"
    if not isinstance(address, str):
        raise invalid(f'the address is a str such as "host:50051" or "a:1,b:1", not {address!r}')
    credentials = Credentials(token, tls, tls_ca, tls_cert, tls_key, tls_server_name)
    policy = RetryPolicy(
        to_seconds(timeout, "timeout"), to_seconds(retry_for, "retry_for"), wait_for_server
    )
    return Client(Replicas(address, credentials, connections, policy), progress)
