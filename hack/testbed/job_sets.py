"""A CRD of JobSet's shape, with the fields that cohortd reads and writes."""

from typing import ContextManager

from testbed import custom_kinds, job_objects, objects
from testbed.client import Client, Object
from testbed.custom_kinds import ANYTHING

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def _record(**properties: Object) -> Object:
    return {"type": "object", "properties": properties}


def _array(items: Object) -> Object:
    return {"type": "array", "items": items}


SCHEMA = _record(
    spec=_record(suspend={"type": "boolean"}, managedBy=STRING,
                 replicatedJobs=_array(_record(name=STRING, replicas={**INTEGER, "default": 1}, template=ANYTHING))),
    status=_record(conditions=_array(ANYTHING), replicatedJobsStatus=_array(_record(
        name=STRING, ready=INTEGER, succeeded=INTEGER, failed=INTEGER, active=INTEGER, suspended=INTEGER))))


def installed(api: Client) -> ContextManager[None]:
    return custom_kinds.installed(api, "JobSet", SCHEMA)


def job_set(name: str) -> Object:
    """One driver of 1 CPU, and two workers of half a CPU."""
    parts = [{"name": part, "replicas": replicas,
              "template": {"spec": job_objects.job(part, requests={"cpu": cpu})["spec"]}}
             for part, replicas, cpu in [("driver", 1, "1"), ("workers", 2, "500m")]]
    return objects.manifest("JobSet", name, "default", {objects.QUEUE_LABEL: "main"}, spec={"replicatedJobs": parts})
