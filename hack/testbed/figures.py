"""Reads quantities, and the figures in a status."""

import math
import re
from fractions import Fraction
from typing import Union

from testbed.client import Client, Object

_QUANTITY = re.compile(r"([0-9.]+(?:[eE][-+]?[0-9]+)?)([a-zA-Z]*)")
_SCALES = {
    **{suffix.strip(): Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)},
    **{f"{prefix}i": Fraction(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}


def amount(resource: str, quantity: Union[str, int]) -> int:
    """Millicores for cpu and whole units otherwise, rounded up."""
    match = _QUANTITY.fullmatch(str(quantity))
    if not match:
        raise ValueError(f"{quantity!r} is not a quantity")
    return math.ceil(Fraction(match[1]) * _SCALES[match[2]] * (1000 if resource == "cpu" else 1))


def cells(status: Object) -> dict[tuple[str, str], dict[str, str]]:
    """The figures of a Cohort or ClusterQueue, by flavor and resource."""
    return {(flavor["name"], resource["name"]): {key: value for key, value in resource.items() if key != "name"}
            for flavor in status.get("flavors", []) for resource in flavor["resources"]}


def figures(api: Client, member: str, *names: str, kind: str = "Cohort", flavor: str = "default",
            resource: str = "cpu") -> tuple[str, ...]:
    """figures(api, "team", "used", "nominal") gives ("3", "4"). Raises KeyError until the status has them."""
    cell = cells(api.status(kind, member))[flavor, resource]
    return tuple(cell[name] for name in names)
