"""A cluster that does not serve the API of dynamic resource allocation."""

from testbed import configuration, devices, objects, queues, workloads


def test_everything_else_works_and_a_claim_says_why_it_waits(private_plane, start_controller, tmp_path):
    plane = private_plane(apiserver_flags=["--runtime-config=resource.k8s.io/v1=false"])
    controller = start_controller(
        configuration.flag(tmp_path, resources={"deviceClassMappings": [devices.MAPPING]}), plane=plane)
    queues.open_queue(plane.client)
    workloads.submit(plane.client, objects.workload("plain"))
    workloads.submit(plane.client, objects.workload("claims", objects.pod_set({"cpu": 1}, **devices.claiming("two"))),
                     "Misconfigured")
    assert "does not serve resource.k8s.io/v1" in workloads.message(plane.client, "claims")
    assert "WARN" not in controller.log().upper()
