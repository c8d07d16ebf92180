"""A throwaway certificate authority, on the openssl command."""

import secrets
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional, Sequence

# Our own configuration, so that the system's default extensions stay out of the certificates.
_CONFIG = "[req]\ndistinguished_name = name\n[name]\n"


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder: Path, existing: Optional[KeyPair] = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._config = folder / "openssl.cnf"
        self._config.write_text(_CONFIG)
        self.certificate, self._key = existing or self._make(
            f"/CN=testbed-ca-{secrets.token_hex(4)}",
            ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign", "subjectKeyIdentifier=hash"])

    def issue_server(self, names: Sequence[str] = ("IP:127.0.0.1", "DNS:localhost")) -> KeyPair:
        return self._issue("/CN=testbed-server", ["extendedKeyUsage=serverAuth", f"subjectAltName={','.join(names)}"])

    def issue_client(self, user: str, groups: Sequence[str] = ()) -> KeyPair:
        return self._issue("".join(f"/O={group}" for group in groups) + f"/CN={user}", ["extendedKeyUsage=clientAuth"])

    def _issue(self, subject: str, extensions: Sequence[str]) -> KeyPair:
        return self._make(subject, ["basicConstraints=CA:FALSE", "authorityKeyIdentifier=keyid", *extensions],
                          ["-CA", str(self.certificate), "-CAkey", str(self._key)])

    def _make(self, subject: str, extensions: Sequence[str], signer: Sequence[str] = ()) -> KeyPair:
        stem = secrets.token_hex(6)
        pair = KeyPair(self._folder / f"{stem}.crt", self._folder / f"{stem}.key")
        argv = ["openssl", "req", "-config", str(self._config), "-x509", "-days", "365", "-subj", subject, *signer,
                "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                "-keyout", str(pair.key), "-out", str(pair.certificate)]
        argv += [word for extension in extensions for word in ("-addext", extension)]
        result = subprocess.run(argv, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"openssl (3.0 or later is needed) failed: {result.stderr}")
        return pair
