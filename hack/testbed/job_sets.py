"""A CRD of JobSet's shape, with the fields that cohortd reads and writes."""

import contextlib
from typing import Iterator

from testbed import job_objects, objects
from testbed.client import Client, Object
from testbed.waiting import eventually

CRD = "jobsets.jobset.x-k8s.io"
INTEGER, STRING = {"type": "integer"}, {"type": "string"}
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def _record(**properties: Object) -> Object:
    return {"type": "object", "properties": properties}


def _array(items: Object) -> Object:
    return {"type": "array", "items": items}


SCHEMA = _record(
    spec=_record(suspend={"type": "boolean"}, managedBy=STRING,
                 replicatedJobs=_array(_record(name=STRING, replicas={**INTEGER, "default": 1}, template=ANYTHING))),
    status=_record(conditions=_array(ANYTHING), replicatedJobsStatus=_array(_record(
        name=STRING, ready=INTEGER, succeeded=INTEGER, failed=INTEGER, active=INTEGER, suspended=INTEGER))))


@contextlib.contextmanager
def installed(api: Client) -> Iterator[None]:
    api.create(objects.manifest("CustomResourceDefinition", CRD, spec={
        "group": "jobset.x-k8s.io", "scope": "Namespaced", "names": {"kind": "JobSet", "plural": "jobsets"},
        "versions": [{"name": "v1alpha2", "served": True, "storage": True, "subresources": {"status": {}},
                      "schema": {"openAPIV3Schema": SCHEMA}}]}))
    try:
        eventually(lambda: api.list("JobSet"), [])
        yield
    finally:
        api.delete("CustomResourceDefinition", CRD)
        eventually(lambda: api.list("CustomResourceDefinition", fieldSelector=f"metadata.name={CRD}"), [], timeout=60)


def job_set(name: str) -> Object:
    """One driver of 1 CPU, and two workers of half a CPU."""
    parts = [{"name": part, "replicas": replicas,
              "template": {"spec": job_objects.job(part, requests={"cpu": cpu})["spec"]}}
             for part, replicas, cpu in [("driver", 1, "1"), ("workers", 2, "500m")]]
    return objects.manifest("JobSet", name, "default", {objects.QUEUE_LABEL: "main"}, spec={"replicatedJobs": parts})
