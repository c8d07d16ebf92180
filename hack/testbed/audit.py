"""The API server's own record of who wrote what."""

import json
from pathlib import Path
from typing import NamedTuple, Optional

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [
        # The admin sets scenes of many thousand objects, which would only make the log slow to read.
        {"level": "None", "userGroups": ["system:masters"]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


class Write(NamedTuple):
    user: str
    verb: str
    resource: str  # as in RBAC: "cohorts/status", "events"
    namespace: str
    name: str
    code: Optional[int]  # None while it has no answer


def read_writes(log: Path) -> list[Write]:
    """Returns every attempt, in order of arrival. One is logged before it takes effect, so none can be missed."""
    writes = {}
    for line in log.read_text().splitlines():
        try:
            event = json.loads(line)
        except ValueError:
            continue  # being written now, or cut short by kill -9
        target = event.get("objectRef", {})
        writes[event["auditID"]] = Write(
            user=event["user"].get("username", ""),
            verb=event["verb"],
            resource="/".join(target[key] for key in ("resource", "subresource") if key in target),
            namespace=target.get("namespace", ""),
            name=target.get("name", ""),
            code=event.get("responseStatus", {}).get("code"))
    return list(writes.values())
