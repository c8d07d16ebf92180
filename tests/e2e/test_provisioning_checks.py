"""When a check for provisioning is Active, and which pod sets go into a request."""

from testbed import autoscaler, custom_kinds, eventually, objects, queues, workloads
from testbed.objects import GPU, pod_set


def test_it_switches_on_with_the_autoscalers_crd_and_merges_what_is_alike(api, controller):
    def expect_check(status, reason):
        eventually(lambda: api.reason("AdmissionCheck", "nodes", "Active"), (status, reason), timeout=30)

    api.create(autoscaler.check())
    expect_check("False", "NotServed")
    with custom_kinds.installed(api, "ProvisioningRequest"):
        expect_check("False", "BadParametersRef")
        api.create(autoscaler.config(managedResources=[GPU],
                                     podSetMergePolicy="IdenticalWorkloadSchedulingRequirements"))
        expect_check("True", "Active")
        queues.open_queue(api, quotas={"default": {"cpu": 99, GPU: 99}}, admissionChecksStrategy=autoscaler.STRATEGY)
        workloads.submit(api, objects.workload("no-gpu"))

        name = "a" * 250
        api.create(objects.workload(
            name, pod_set({"cpu": 1}, "launcher"), pod_set({"cpu": 1, GPU: 1}, "master", hostname="other"),
            pod_set({"cpu": "1000m", GPU: 1}, "worker", count=3), pod_set({"cpu": 2, GPU: 1}, "large"),
            pod_set({"cpu": 3, GPU: 1}, "none", count=0)))
        request = autoscaler.next_request(api)
        assert [entry["count"] for entry in request["spec"]["podSets"]] == [4, 1]
        autoscaler.answer(api, request, "Provisioned")
        workloads.expect(api, **{name: "Admitted"})
        assert [update["name"] for update in workloads.checks(api, name)["nodes"]["podSetUpdates"]] == [
            "master", "worker", "large"]
        api.delete_all("PodTemplate", "default")
