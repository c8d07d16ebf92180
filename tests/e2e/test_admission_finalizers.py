"""Kueue's finalizer keeps what is in use, and lets go once it is not."""

from testbed import eventually
from testbed.objects import admission_check, resource_flavor, workload
from testbed.queues import open_queue
from testbed.workloads import answer_check, catch_up, expect, finish, states, submit

IN_USE = "kueue.x-k8s.io/resource-in-use"
GUARDED = {"ClusterQueue": "main", "ResourceFlavor": "default", "AdmissionCheck": "budget"}


def finalizers(api):
    return {kind: obj["metadata"].get("finalizers") for kind in GUARDED for obj in api.list(kind)}


def open_guarded_queue(api):
    api.create(admission_check("budget"))
    open_queue(api, admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})
    eventually(lambda: finalizers(api), dict.fromkeys(GUARDED, [IN_USE]))


def test_all_three_stay_until_the_last_workload_ends(api, controller):
    open_guarded_queue(api)
    submit(api, workload("running"), "QuotaReserved")
    answer_check(api, "running", "budget", "Ready")
    expect(api, running="Admitted")
    for kind, name in reversed(GUARDED.items()):
        api.delete(kind, name)
    eventually(lambda: api.reason("ClusterQueue", "main", "Active"), ("False", "Terminating"))
    submit(api, workload("late"), "Suspended")
    catch_up(api)
    assert finalizers(api) == dict.fromkeys(GUARDED, [IN_USE]) and states(api)["running"] == "Admitted"

    finish(api, "running")
    eventually(lambda: finalizers(api), {})
    expect(api, late="Misconfigured")


def test_a_flavor_and_a_check_go_when_no_queue_names_them(api, controller):
    open_guarded_queue(api)
    api.delete("ResourceFlavor", "default")
    api.delete("AdmissionCheck", "budget")
    catch_up(api)
    assert finalizers(api) == dict.fromkeys(GUARDED, [IN_USE])
    api.patch("ClusterQueue", "main", {"spec": {"resourceGroups": None, "admissionChecksStrategy": None}})
    eventually(lambda: finalizers(api), {"ClusterQueue": [IN_USE]})


def test_the_finalizers_of_others_are_kept(api, controller):
    flavor = resource_flavor("default")
    flavor["metadata"]["finalizers"] = ["example.com/mine"]
    api.create(flavor)
    eventually(lambda: finalizers(api), {"ResourceFlavor": ["example.com/mine", IN_USE]})
    api.delete("ResourceFlavor", "default")
    eventually(lambda: finalizers(api), {"ResourceFlavor": ["example.com/mine"]})
