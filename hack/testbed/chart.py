"""Runs Helm on the chart, apart from the user's own Helm settings and clusters."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

import yaml

from testbed.client import Object
from testbed.paths import ROOT, tool

CHART = ROOT / "charts" / "cohortd"
NAMESPACE = "cohortd-system"


class HelmError(RuntimeError):
    pass


def helm(*args: str, kubeconfig: Optional[Path] = None, stdin: str = "") -> str:
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "KUBECONFIG": str(kubeconfig or os.devnull)}
        result = subprocess.run([tool("helm"), *args], input=stdin, env=env, capture_output=True, text=True)
    if result.returncode != 0:
        raise HelmError(f"helm {' '.join(args)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def render(release: str = "cohortd", **values: Any) -> list[Object]:
    """The objects that the chart makes, without its CRDs."""
    text = helm("template", release, str(CHART), "--namespace", NAMESPACE, "--values", "-", stdin=json.dumps(values))
    return [obj for obj in yaml.load_all(text, yaml.CSafeLoader) if obj]
