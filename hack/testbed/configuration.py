"""The files for --config and --job-kinds."""

from pathlib import Path
from typing import Any

import yaml

from testbed.client import Object


def document(version: str = "v1beta2", **settings: Any) -> Object:
    return {"apiVersion": f"config.kueue.x-k8s.io/{version}", "kind": "Configuration", **settings}


def flag(folder: Path, version: str = "v1beta2", **settings: Any) -> str:
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(document(version, **{"namespace": "cohortd-system", **settings})))
    return f"--config={path}"


def kinds_flag(folder: Path, *declared: Object) -> str:
    path = folder / "kinds.yaml"
    path.write_text(yaml.safe_dump({"apiVersion": "cohortd.io/v1", "kind": "JobKinds", "kinds": list(declared)}))
    return f"--job-kinds={path}"
