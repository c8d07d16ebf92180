"""Gives one process files of its own at a fixed path, in a private mount namespace. The machine's stay untouched."""

import subprocess
from pathlib import Path

_UNSHARE = ["unshare", "--map-root-user", "--mount", "--propagation=private"]
SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def allowed() -> bool:
    try:
        return subprocess.run([*service_account(Path("/")), "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def service_account(folder: Path) -> list[str]:
    """A launcher under which `folder` is a pod's service account volume."""
    return _launcher(f'mount -t tmpfs tmpfs /var/run && mkdir -p {SERVICE_ACCOUNT} && '
                     f'mount --rbind "$0" {SERVICE_ACCOUNT}', folder)


def system_authorities(folder: Path) -> list[str]:
    """A launcher under which `folder` is /etc/ssl/certs."""
    return _launcher('mount --bind "$0" /etc/ssl/certs', folder)


def _launcher(setup: str, folder: Path) -> list[str]:
    return [*_UNSHARE, "sh", "-c", f'{setup} && exec "$@"', str(folder)]
