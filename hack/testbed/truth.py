"""Works out from a cluster's objects what every status should say, from scratch and sharing nothing with cohortd.

It knows valid members in trees without cycles, pods with plain containers, selectors by matchLabels, and v1beta2
spellings. It knows nothing of Workloads, or of the timer for pods on a dead node.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Iterator, Optional

from testbed import objects
from testbed.client import Client, Object
from testbed.figures import amount, cells
from testbed.waiting import eventually

Slot = tuple[str, str]  # a flavor and a resource
Key = tuple[str, str]  # a kind and a name


@dataclass(eq=False)
class Member:
    name: str
    is_queue: bool
    exists: bool = False
    parent: Optional["Member"] = None
    children: list["Member"] = field(default_factory=list)
    quotas: dict[Slot, Object] = field(default_factory=dict)
    charged: Counter[Slot] = field(default_factory=Counter)
    releasing: Counter[Slot] = field(default_factory=Counter)
    pods: Counter[str] = field(default_factory=Counter)

    def subtree(self) -> list["Member"]:
        return [self, *(member for child in self.children for member in child.subtree())]

    def lineage(self) -> list["Member"]:
        return [self, *(self.parent.lineage() if self.parent else [])]

    def slots(self) -> set[Slot]:
        return {slot for member in self.subtree() for slot in [*member.quotas, *member.charged]}

    def own(self, slot: Slot, name: str) -> Optional[int]:
        value = self.quotas.get(slot, {}).get(name)
        return None if value is None else amount(slot[1], value)

    def nominal(self, slot: Slot) -> int:
        return sum(member.own(slot, "nominalQuota") or 0 for member in self.subtree())

    def used(self, slot: Slot) -> int:
        return sum(member.charged[slot] for member in self.subtree())

    def quota(self, slot: Slot) -> int:
        return (self.own(slot, "nominalQuota") or 0) + sum(c.quota(slot) - c.kept(slot) for c in self.children)

    def usage(self, slot: Slot) -> int:
        return self.charged[slot] + sum(max(0, c.usage(slot) - c.kept(slot)) for c in self.children)

    def kept(self, slot: Slot) -> int:
        limit = self.own(slot, "lendingLimit")
        return 0 if limit is None else max(0, self.quota(slot) - limit)

    def borrowed(self, slot: Slot) -> int:
        return max(0, self.usage(slot) - self.quota(slot)) if self.parent else 0

    def spare(self, slot: Slot) -> int:
        return max(0, self.quota(slot) - max(self.usage(slot), self.kept(slot)))

    def room(self, slot: Slot) -> int:
        quota, usage, kept = self.quota(slot), self.usage(slot), self.kept(slot)
        if not self.parent:
            return quota - usage
        shared, limit = self.parent.room(slot), self.own(slot, "borrowingLimit")
        if limit is not None:
            shared = min(shared, quota - kept - max(0, usage - kept) + limit)
        return max(0, kept - usage) + shared

    def lent(self, slot: Slot) -> int:
        parent = self.parent
        if not parent or not self.spare(slot):
            return 0
        demand = parent.charged[slot] + sum(child.borrowed(slot) for child in parent.children) + parent.lent(slot)
        spare = sum(child.spare(slot) for child in parent.children)
        total = min(spare, max(0, demand - (parent.own(slot, "nominalQuota") or 0)))
        left_over = total - sum(total * child.spare(slot) // spare for child in parent.children)
        ranked = sorted(parent.children, key=lambda child: (-(total * child.spare(slot) % spare), child.name))
        return total * self.spare(slot) // spare + (self in ranked[:left_over])

    def over_borrows(self) -> bool:
        limits = {slot: self.own(slot, "borrowingLimit") for slot in self.quotas}
        return any(limit is not None and self.borrowed(slot) > limit for slot, limit in limits.items())

    def within_limits(self) -> str:
        """The reason that it is not, or "True"."""
        # An implicit root has no object, so its children carry its failure.
        judged = [self, self.parent] if self.parent and not self.parent.exists else [self]
        root = judged[-1]
        if not root.parent and any(root.used(slot) > root.nominal(slot) for slot in root.slots()):
            return "QuotaExceeded"
        if not root.parent and any(root.usage(slot) > root.quota(slot) for slot in root.slots()):
            return "LendingLimitExceeded"
        if self.over_borrows() or any(child.is_queue and child.over_borrows() for child in self.children):
            return "BorrowingLimitExceeded"
        return "True"

    def state(self) -> str:
        if self.within_limits() != "True":
            return "OverLimit"
        if any(map(self.borrowed, self.slots())):
            return "Borrowing"
        return "Lending" if any(map(self.lent, self.slots())) else "OK"


class Snapshot:
    def __init__(self, api: Client) -> None:
        self._objects = {kind: {obj["metadata"]["name"]: obj for obj in api.list(kind)}
                         for kind in ("Cohort", "ClusterQueue", "ResourceFlavor", "Namespace", "Node")}
        self._local_queues = {(queue["metadata"]["namespace"], queue["metadata"]["name"]): queue["spec"]["clusterQueue"]
                              for queue in api.list("LocalQueue")}
        self._pods = [pod for pod in api.list("Pod") if pod["status"]["phase"] not in ("Succeeded", "Failed")]
        self._members: dict[Key, Member] = {}
        for kind, parent_field in (("Cohort", "parentName"), ("ClusterQueue", "cohortName")):
            for name, obj in self._objects[kind].items():
                self._add_member(self._member(kind, name), obj.get("spec", {}), parent_field)
        for pod in self._pods:
            self._charge(pod)

    def differences(self) -> list[str]:
        """Each place where a stored status is not what it should be."""
        return [f"{kind} {name}: {what} is {stored.get(what)}, not {true.get(what)}"
                for kind, name, stored, true in self._statuses()
                for what in sorted({*stored, *true}) if stored.get(what) != true.get(what)]

    def _statuses(self) -> Iterator[tuple[str, str, Object, Object]]:
        for kind in ("Cohort", "ClusterQueue"):
            for name, obj in self._objects[kind].items():
                true = {**self._true_member(self._members[kind, name]), "generation": obj["metadata"]["generation"]}
                yield kind, name, _stored_member(obj.get("status", {})), true
        for name, obj in self._objects["ResourceFlavor"].items():
            yield "ResourceFlavor", name, _stored_flavor(obj.get("status", {})), self._true_flavor(name)

    def _member(self, kind: str, name: str) -> Member:
        return self._members.setdefault((kind, name), Member(name, kind == "ClusterQueue"))

    def _add_member(self, member: Member, spec: Object, parent_field: str) -> None:
        member.exists = True
        member.quotas = {(flavor["name"], resource["name"]): resource for group in spec.get("resourceGroups", [])
                         for flavor in group["flavors"] for resource in flavor["resources"]}
        if parent_field in spec:
            member.parent = self._member("Cohort", spec[parent_field])
            member.parent.children.append(member)

    def _payer(self, pod: Object) -> Optional[Member]:
        namespace = pod["metadata"]["namespace"]
        labels = _labels(self._objects["Namespace"].get(namespace))
        name = self._local_queues.get((namespace, _labels(pod).get(objects.QUEUE_LABEL, "")), "")
        selector = self._objects["ClusterQueue"].get(name, {}).get("spec", {}).get("namespaceSelector")
        if selector is not None and selector.get("matchLabels", {}).items() <= labels.items():
            return self._member("ClusterQueue", name)
        return self._member("Cohort", labels[objects.COHORT_LABEL]) if objects.COHORT_LABEL in labels else None

    def _matches(self, flavor: str, node: Optional[Object]) -> bool:
        wanted = self._objects["ResourceFlavor"].get(flavor, {}).get("spec", {}).get("nodeLabels", {})
        return bool(wanted.items() <= _labels(node).items())

    def _charge(self, pod: Object) -> None:
        payer, node_name = self._payer(pod), pod["spec"].get("nodeName")
        if not payer:
            return
        payer.pods["live" if node_name else "pending"] += 1
        if not node_name:
            return
        node = self._objects["Node"].get(node_name)
        order = [*payer.lineage(), *sorted(payer.lineage()[-1].subtree(), key=lambda member: member.name)]
        unmatched = False
        for resource, request in _requests(pod).items():
            covering = [slot for member in order for slot in member.quotas if slot[1] == resource]
            slot = next((slot for slot in covering if self._matches(slot[0], node)), None)
            unmatched |= bool(covering) and not slot
            if slot:
                payer.charged[slot] += request
                payer.releasing[slot] += request if _is_terminating(pod) else 0
        payer.pods["unmatched"] += unmatched

    def _nodes(self, flavor: str) -> list[Object]:
        return [node for node in self._objects["Node"].values()
                if self._matches(flavor, node) and not node["spec"].get("unschedulable")
                and any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"]["conditions"])]

    def _capacity(self, slot: Slot) -> int:
        return sum(amount(slot[1], node["status"]["allocatable"].get(slot[1], 0)) for node in self._nodes(slot[0]))

    def _true_member(self, member: Member) -> Object:
        below = member.subtree()
        true: Object = {"state": member.state(), "WithinLimits": member.within_limits(),
                        "pods": {name: sum(m.pods[name] for m in below) for name in ("live", "pending", "unmatched")}}
        if not member.is_queue:
            backed = all(member.nominal(slot) <= self._capacity(slot) for slot in member.slots())
            true["Backed"] = "True" if backed else "InsufficientCapacity"
        for slot in member.slots():
            true["/".join(slot)] = {
                "nominal": member.nominal(slot), "used": member.used(slot), "allocated": member.used(slot),
                "releasing": sum(m.releasing[slot] for m in below), "borrowed": member.borrowed(slot),
                "lent": member.lent(slot), "available": max(0, member.room(slot)), "capacity": self._capacity(slot)}
        return true

    def _true_flavor(self, flavor: str) -> Object:
        totals: Counter[str] = Counter()
        for node in self._nodes(flavor):
            allocated: Counter[str] = Counter()
            for pod in self._pods:
                if pod["spec"].get("nodeName") == node["metadata"]["name"]:
                    allocated += _requests(pod)
                    totals.update(_named("releasing", _requests(pod)) if _is_terminating(pod) else {})
            capacity = Counter({name: amount(name, value) for name, value in node["status"]["allocatable"].items()})
            totals.update({**_named("capacity", capacity), **_named("allocated", allocated),
                           **_named("idle", capacity - allocated), "nodes": 1})
        for member in self._members.values():
            totals.update({f"{slot[1]} promised": member.own(slot, "nominalQuota") or 0
                           for slot in member.quotas if slot[0] == flavor})
        return dict(+totals)


def differences(api: Client) -> list[str]:
    return Snapshot(api).differences()


def wait_for_truth(api: Client, timeout: float = 60) -> None:
    __tracebackhide__ = True
    eventually(lambda: differences(api), [], timeout=timeout, what="every status to be true")


def _labels(obj: Optional[Object]) -> dict[str, str]:
    return dict(obj["metadata"].get("labels", {})) if obj else {}


def _is_terminating(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _requests(pod: Object) -> Counter[str]:
    total = Counter({"pods": 1})
    for container in pod["spec"]["containers"]:
        total.update({name: amount(name, value) for name, value in container["resources"].get("requests", {}).items()})
    return +total


def _named(figure: str, amounts: Counter[str]) -> dict[str, int]:
    return {f"{resource} {figure}": value for resource, value in amounts.items()}


def _stored_member(status: Object) -> Object:
    return {
        "generation": status.get("observedGeneration"),
        "state": status.get("summary", {}).get("state"),
        "pods": status.get("pods"),
        **{condition["type"]: "True" if condition["status"] == "True" else condition["reason"]
           for condition in status.get("conditions", []) if condition["type"] in ("WithinLimits", "Backed")},
        **{"/".join(slot): {name: amount(slot[1], value) for name, value in cell.items()}
           for slot, cell in cells(status).items()},
    }


def _stored_flavor(status: Object) -> Object:
    figures = {f"{entry['name']} {figure}": amount(entry["name"], value)
               for entry in status.get("resources", []) for figure, value in entry.items() if figure != "name"}
    return dict(+Counter({**figures, "nodes": status.get("nodes", 0)}))
