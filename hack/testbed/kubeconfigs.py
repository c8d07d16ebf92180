"""Builders of kubeconfigs as plain dicts, for tests of what cohortd makes of one."""

import base64
from pathlib import Path

import yaml

from testbed.client import Object
from testbed.control_plane import ControlPlane


def data(path: Path) -> str:
    """A file as the value of a *-data field."""
    return base64.b64encode(path.read_bytes()).decode()


def cluster_of(plane: ControlPlane) -> Object:
    return {"server": plane.url, "certificate-authority-data": data(plane.ca.certificate)}


def document(cluster: Object, user: Object, name: str = "main") -> Object:
    """One cluster, one user and the current context, all called `name`."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def user_of(kubeconfig: Path) -> Object:
    """The credentials in a kubeconfig that has one user."""
    entry, = yaml.safe_load(kubeconfig.read_text())["users"]
    return dict(entry["user"])


def redirect(plane: ControlPlane, kubeconfig: Path, server: str) -> Path:
    """Writes a kubeconfig with the same credentials and the plane's CA, for another address."""
    return plane.write_kubeconfig("redirected", user_of(kubeconfig), {"server": server})
