"""Where the checkout and the programs are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cohortd"


def tool(name: str) -> str:
    """Finds a control-plane program, looking where hack/deps.sh does."""
    folders = [os.environ.get("KUBEBUILDER_ASSETS"), str(cache_dir() / "tools" / "bin"), os.environ.get("PATH")]
    found = shutil.which(name, path=os.pathsep.join(folder for folder in folders if folder))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed: run hack/deps.sh cluster")
    return found


def cohortd() -> Path:
    binary = Path(os.environ.get("COHORTD") or ROOT / "build" / "cohortd").resolve()
    if not binary.is_file():
        raise FileNotFoundError(f"{binary} does not exist: run make, or set COHORTD")
    return binary
