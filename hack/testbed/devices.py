"""Builders for dynamic resource allocation. No driver runs, but kube-scheduler allocates from the slices."""

from typing import Any

from testbed import objects
from testbed.client import Object

DRIVER = CLASS = "gpu.example.com"
RESOURCE = "whole-gpus"
MAPPING = {"name": RESOURCE, "deviceClassNames": [CLASS]}


def selectors(expression: str) -> list[Object]:
    return [{"cel": {"expression": expression}}]


def device_class(name: str = CLASS, driver: str = DRIVER, **spec: Any) -> Object:
    return objects.manifest("DeviceClass", name, spec={"selectors": selectors(f'device.driver == "{driver}"'), **spec})


def resource_slice(node: str, count: int, driver: str = DRIVER, **spec: Any) -> Object:
    """Its devices say about as much of themselves as real ones do."""
    devices = [{"name": f"gpu-{index}", "capacity": {"memory": {"value": "80Gi"}}, "attributes": {
        "uuid": {"string": f"GPU-{node}-{index}-5c0e-4d7a-91b3"}, "index": {"int": index},
        "productName": {"string": "Example H100 80GB HBM3"}, "driverVersion": {"version": "570.86.15"}}}
        for index in range(count)]
    return objects.manifest("ResourceSlice", f"{node}-{driver}", spec={
        "driver": driver, "nodeName": node, "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
        "devices": devices, **spec})


def asking(count: int, class_name: str = CLASS, **exactly: Any) -> Object:
    return {"devices": {"requests": [
        {"name": "gpu", "exactly": {"deviceClassName": class_name, "count": count, **exactly}}]}}


def template(name: str, count: int, class_name: str = CLASS, *, namespace: str = "default", **exactly: Any) -> Object:
    return objects.manifest("ResourceClaimTemplate", name, namespace,
                            spec={"spec": asking(count, class_name, **exactly)})


def claim(name: str, count: int, namespace: str = "default") -> Object:
    return objects.manifest("ResourceClaim", name, namespace, spec=asking(count))


def claiming(template_name: str) -> Object:
    """For a pod's spec."""
    return {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": template_name}]}
