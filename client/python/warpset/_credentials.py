"""How a client and its server prove themselves to each other."""

from __future__ import annotations

import os
import re
from typing import TypeAlias

import grpc

from warpset._authorities import default_authorities
from warpset._error import invalid

Path: TypeAlias = str | os.PathLike[str]

# Several times a system's whole bundle of authorities.
_MOST_PEM_BYTES = 4 << 20

# gRPC reports a handshake's cause only as text. A match chooses advice, and nothing else.
_ADVICE = {
    "wrong.version.number": "it doesn't use TLS, so leave out the tls options",
    "certificate.verify.failed": (
        "its certificate isn't trusted, or has expired; give the CA that signed it as tls_ca"
    ),
    "hostname verification|not in peer certificate": (
        "its certificate is for another name; give that as tls_server_name"
    ),
    "failed to create": "a TLS file is damaged, or tls_key isn't the key of tls_cert",
}
_AT_ITS_LIMIT = "it hung up, as it does at its limit of connections, which its log would show"
_HUNG_UP = "socket closed|connection reset|broken pipe|end of tcp stream|alert"


class Credentials:
    """Takes the options of `connect`, and for each that is None, its variable.

    No error shows the token or a key.
    """

    def __init__(
        self,
        token: str | None,
        tls: bool | None,
        ca: Path | None,
        certificate: Path | None,
        key: Path | None,
        server_name: str | None,
    ) -> None:
        self.metadata = _metadata(os.environ.get("WARPSET_TOKEN", "") if token is None else token)
        if tls is not None and not isinstance(tls, bool):
            raise invalid("tls must be True or False; a CA file goes in tls_ca")

        def setting(given: Path | None, variable: str) -> str:
            if given is None:
                return "" if tls is False else os.environ.get(variable, "")
            return os.fsdecode(given)

        ca, certificate = setting(ca, "WARPSET_TLS_CA"), setting(certificate, "WARPSET_CLIENT_CERT")
        key = setting(key, "WARPSET_CLIENT_KEY")
        if bool(certificate) != bool(key):
            raise invalid("give tls_cert and tls_key together")
        self.server_name = setting(server_name, "WARPSET_TLS_SERVER_NAME")
        self._tls: grpc.ChannelCredentials | None = None
        if tls or ca or certificate or self.server_name or _is_on(setting(None, "WARPSET_TLS")):
            self._tls = grpc.ssl_channel_credentials(
                root_certificates=_read_pem(ca, "tls_ca", "CERTIFICATE") or default_authorities(),
                certificate_chain=_read_pem(certificate, "tls_cert", "CERTIFICATE"),
                private_key=_read_pem(key, "tls_key", "PRIVATE KEY"),
            )

    @property
    def uses_tls(self) -> bool:
        return self._tls is not None

    def channel(self, address: str, options: list[tuple[str, int | str]]) -> grpc.Channel:
        if self._tls is None:
            return grpc.insecure_channel(address, options)
        return grpc.secure_channel(address, self._tls, options)

    def advise(self, failure: str) -> str | None:
        """Advice to show beside gRPC's message for a failure to connect, if there is any."""
        for signs, advice in _ADVICE.items():
            if re.search(signs, failure, re.IGNORECASE):
                return advice
        if not re.search(_HUNG_UP, failure, re.IGNORECASE):
            return None
        if self._tls is None:
            return f"{_AT_ITS_LIMIT}; if it uses TLS, pass tls=True or tls_ca"
        return (
            f"{_AT_ITS_LIMIT}; if it asks for client certificates, give a tls_cert that it trusts"
        )


def _is_on(switch: str) -> bool:
    word = switch.strip().lower()
    if word not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise invalid(f"WARPSET_TLS must be true or false, not {switch!r}")
    return word in ("1", "true", "yes", "on")


def _metadata(token: object) -> tuple[tuple[str, str], ...] | None:
    """gRPC's own refusal of such a header would quote it."""
    if not isinstance(token, str):
        raise invalid(f"the token must be a str, not {type(token).__name__}")
    token = token.strip()
    if illegal := re.search("[^!-~]", token):
        raise invalid(
            f"character {illegal.end()} of the token is a space, a control character or not "
            'ASCII; give the token alone, without "Bearer" or the rest of its line'
        )
    return (("authorization", f"Bearer {token}"),) if token else None


def _read_pem(path: str, option: str, kind: str) -> bytes | None:
    """The text of a file that has a PEM block of this `kind`."""
    if not path:
        return None
    if "-----BEGIN" in path:
        raise invalid(f"give {option} as a path, not as PEM text")
    try:
        with open(path, "rb") as file:
            text = file.read(_MOST_PEM_BYTES + 1)
    except OSError as error:
        raise invalid(f"can't read the {option} file {path}: {error.strerror}") from None
    if len(text) > _MOST_PEM_BYTES:
        raise invalid(f"the {option} file {path} is too large to be a PEM file")
    if f"{kind}-----".encode() not in text:
        raise invalid(f"the {option} file {path} holds no {kind.lower()} in PEM form")
    if b"BEGIN ENCRYPTED" in text or b"4,ENCRYPTED" in text:
        raise invalid(f"the {option} file {path} needs a passphrase; give a copy without one")
    return text
