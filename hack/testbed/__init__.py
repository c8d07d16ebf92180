"""A real Kubernetes control plane on loopback, and the means to drive it, for the demo, tests and benchmarks."""

from testbed.client import ApiError, Client, Object
from testbed.control_plane import ControlPlane
from testbed.controller import Controller, ControllerError
from testbed.waiting import eventually

__all__ = ["ApiError", "Client", "ControlPlane", "Controller", "ControllerError", "Object", "eventually"]
