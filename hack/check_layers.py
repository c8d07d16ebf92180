#!/usr/bin/env python3
"""Checks that the folders of C code use each other in one direction only, and that the engine does no I/O.

It reads the symbols of the object files in a build folder, so it sees calls that no #include shows.
"""

import re
import subprocess
import sys
from pathlib import Path

API = {"base", "api", "api/jobs"}
ENGINE = API | {"engine/topology", "engine/quota", "engine/store", "engine/jobs", "engine/writes", "engine/reconcile"}
ANSWERS = API | {"engine/topology", "engine/quota", "engine/store", "engine/jobs", "engine/replay", "engine/explain"}

# What each folder may use, beside itself.
LAYERS: dict[str, set[str]] = {
    "base": set(),
    "api": {"base"},
    "engine/topology": API,
    "engine/quota": API | {"engine/topology"},
    "engine/store": API | {"engine/topology", "engine/quota"},
    "engine/jobs": API | {"engine/topology", "engine/quota", "engine/store"},
    "engine/replay": API | {"engine/topology", "engine/quota", "engine/store"},
    "engine/explain": ANSWERS,
    "engine/writes": API,
    "engine/reconcile": ENGINE,
    "kube": API,
    "kube/net": API | {"kube"},
    "controller/multikueue": ENGINE | {"kube"},
    "controller/manager": ENGINE | {"kube", "controller/multikueue"},
    "controller/serve": ENGINE | {"kube", "kube/net", "controller/multikueue", "controller/manager"},
    "controller/visibility": ENGINE | ANSWERS | {"kube", "kube/net", "controller/manager"},
    "controller": ENGINE | {"kube/net", "controller/manager", "controller/serve", "controller/visibility"},
    "cli": ANSWERS | {"kube", "kube/net"},
}
# These are one layer each: the registry lists the kinds of job, and the plugin's commands share its options.
WHOLE = ("api", "cli")
MAY_DO_IO = {"kube/net", "controller/serve", "controller/visibility", "controller", "cli"}
IO = re.compile(r"(uv|curl|MHD)_|clock_now$")
IO_IN_ENGINE = re.compile(r"(env|timer|file)_|(f?open|read|write|time|clock_gettime|rand|random|getenv)$")


def layer_of(source: Path) -> str:
    return source.parts[0] if source.parts[0] in WHOLE else str(source.parent)


def find_faults(root: Path, build: Path) -> list[str]:
    sources = [path.relative_to(root) for top in {name.split("/")[0] for name in LAYERS}
               for path in (root / top).rglob("*.c")]
    homes, uses = {}, []
    for source in sorted(sources):
        listing = subprocess.check_output(["nm", "-gP", build / "obj" / source.with_suffix(".o")], text=True)
        for name, sort, *_ in map(str.split, listing.splitlines()):
            if sort == "U":
                uses.append((source, name))
            else:
                homes[name] = layer_of(source)

    faults = [f"{layer}: add this folder to LAYERS" for layer in sorted(set(map(layer_of, sources)) - set(LAYERS))]
    order = list(LAYERS)
    faults += [f"{layer} may not use {other}, which comes later in LAYERS" for layer in order
               for other in LAYERS[layer] & set(order[order.index(layer) + 1:])]
    for source, name in uses:
        layer = layer_of(source)
        if homes.get(name, layer) not in {layer, *LAYERS.get(layer, ())}:
            faults.append(f"{source} uses {name} from {homes[name]}")
        elif layer not in MAY_DO_IO and IO.match(name) and str(source) != "base/log.c":
            faults.append(f"{source} uses {name}: take the time and I/O from its caller")
        elif layer.startswith("engine") and IO_IN_ENGINE.match(name):
            faults.append(f"{source} uses {name}, and the engine does no I/O")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(find_faults(Path(__file__).resolve().parents[1], Path(sys.argv[1]))) or 0)
