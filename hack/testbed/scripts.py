"""Runs the scripts in hack/ as a cluster's admin."""

import os
import subprocess
import sys
from pathlib import Path

from testbed import paths
from testbed.control_plane import ControlPlane


def command(name: str, plane: ControlPlane, *flags: str) -> list[str]:
    return [sys.executable, str(paths.ROOT / "hack" / name), f"--kubeconfig={plane.admin_kubeconfig}", *flags]


def environment(home: Path) -> dict[str, str]:
    """Has kubectl and the plugin on PATH, and none of the user's settings."""
    folders = [Path(paths.tool("kubectl")).parent, paths.cohortd().parent]
    return {**os.environ, "PATH": os.pathsep.join(map(str, folders)), "HOME": str(home)}


def run(name: str, plane: ControlPlane, home: Path, *flags: str, status: int = 0) -> str:
    """Returns all that it printed."""
    result = subprocess.run(command(name, plane, *flags), env=environment(home), capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stdout + result.stderr
    return result.stdout + result.stderr
