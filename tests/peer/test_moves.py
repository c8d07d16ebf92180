"""Work that is under way when a cluster moves between Kueue and cohortd.

A story is a generator: it sets its scene, yields for each move, and goes on. All stories of a route share one cluster
and its moves, each in a namespace and a ClusterQueue of its own.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import released
from testbed.job_objects import group_pod, job, pod, replicated, template
from testbed.site import COHORTD, KUEUE, Site
from testbed.tenant import Tenant

# Who runs first, and the number of moves. With none, it shows that the stories ask nothing that Kueue does not do.
ROUTES = {"kueue_alone": (KUEUE, 0), "from_kueue": (KUEUE, 1), "to_kueue": (COHORTD, 1),
          "from_kueue_and_back": (KUEUE, 2), "to_kueue_and_back": (COHORTD, 2)}
# Time for the new controller to do harm. Each story checks its pods again once it has seen that controller act.
GRACE_SECONDS = 5
STORIES = []


def story(function):
    STORIES.append(function)
    return function


def move(team):
    """Nothing starts, stops or restarts, and the same quota is reserved."""
    running, reserved = team.running(), team.reserved()
    yield
    team.expect(reserved)
    assert team.running() == running, team.describe()


def all_moves(team):
    for _ in range(team.moves):
        yield from move(team)


def group(name, size):
    return [group_pod(name, index, size) for index in range(size)]


def replace_pod(team, name):
    old = team.running()[name]
    team.delete("Pod", name)
    team.wait(lambda: team.running()[name], lambda uid: uid != old, f"a new {name} to run")


def scale(team, kind, name, replicas):
    team.patch(kind, name, {"spec": {"replicas": replicas}})


@story
def a_job_finishes_and_one_that_waited_runs(team):
    team.open(2)
    team.create(job("first", 2))
    team.expect(2, first="Running Running")
    team.create(job("second", 2))
    team.expect_workloads(2)
    yield from all_moves(team)
    team.finish("first")
    team.expect(2, first="Succeeded Succeeded", second="Running Running")
    team.finish("second")
    team.expect(0)


@story
def a_job_is_preempted_and_runs_again(team):
    team.open(2)
    team.create(job("train", 2))
    team.expect(2, train="Running Running")
    yield from all_moves(team)
    team.preempt_all()
    team.expect(2, train="", urgent="Running")
    team.wait(lambda: team.get("Job", "train")["spec"]["template"]["spec"].get("nodeSelector"), None, "its template")
    team.finish("urgent")
    team.expect(2, train="Running Running")


@story
def a_job_that_is_partly_done_keeps_only_what_it_needs(team):
    team.open(3)
    team.create(job("train", 3, completionMode="Indexed"))
    team.expect(3, train="Running Running Running")
    team.finish("train-0")
    team.expect(2, train="Running Running Succeeded")
    yield from all_moves(team)
    team.finish("train-1")
    team.expect(1, train="Running Succeeded Succeeded")


@story
def a_job_with_a_priority_is_not_preempted_by_its_equal(team):
    team.open(1)
    team.preempt_all()
    team.expect(1, urgent="Running")
    running = team.running()
    yield from all_moves(team)
    equal = job("equal")
    equal["metadata"]["labels"] = team.get("Job", "urgent")["metadata"]["labels"]
    team.create(equal)
    team.expect_workloads(2)
    assert team.running() == running
    team.delete("Job", "urgent")
    team.expect(1, urgent="", equal="Running")


@story
def a_pod_finishes_and_one_that_waited_runs(team):
    team.open(1)
    team.create(pod("first"))
    team.expect(1, first="Running")
    team.create(pod("second"))
    team.expect_workloads(2)
    yield from all_moves(team)
    team.finish("first")
    team.expect(1, first="Succeeded", second="Running")
    team.preempt_all()
    team.expect(1, second="", urgent="Running")


@story
def a_group_finishes_and_one_that_waited_runs(team):
    team.open(2)
    team.create(*group("first", 2))
    team.expect(2, first="Running Running")
    team.create(*group("second", 2))
    team.expect_workloads(2)
    yield from all_moves(team)
    team.finish("first")
    team.expect(2, first="Succeeded Succeeded", second="Running Running")
    team.finish("second")
    team.expect(0)


@story
def a_group_gets_its_last_pod(team):
    team.open(2)
    first, last = group("team", 2)
    team.create(first)
    team.expect(0, team="Gated")
    yield from all_moves(team)
    team.create(last)
    team.expect(2, team="Running Running")


@story
def a_failed_pod_of_a_group_is_replaced(team):
    team.open(2)
    team.create(*group("team", 2))
    team.expect(2, team="Running Running")
    survivor = team.running("team-1")
    yield from all_moves(team)
    team.site.kubelet.fail("team-0", team.name)
    team.create(group_pod("team", "spare", 2))
    team.expect(2, team="Failed Running Running")
    assert team.running("team-1") == survivor


@story
def a_group_is_preempted(team):
    team.open(2)
    team.create(*group("team", 2))
    team.expect(2, team="Running Running")
    yield from all_moves(team)
    team.preempt_all()
    team.wait(lambda: [name.partition("-")[0] for name in team.running()], ["urgent"], "the preemptor to run")
    team.finish("urgent")
    team.create(group_pod("team", "again-0", 2), group_pod("team", "again-1", 2))
    team.wait(lambda: (sorted(team.running()), team.reserved()), (["team-again-0", "team-again-1"], 2), "new pods")


@story
def a_deployment_loses_a_pod_and_is_scaled(team):
    team.open(2)
    team.create(replicated("Deployment", "web", 3))
    team.expect(2, web="Gated Running Running")
    team.expect_workloads(3)
    yield from all_moves(team)
    lost, kept = team.running()
    team.delete("Pod", lost)
    team.wait(lambda: team.pods(lost), [], "the deleted pod to go")
    team.expect(2, web="Gated Running Running")
    assert kept in team.running()
    scale(team, "Deployment", "web", 1)
    team.expect(1, web="Running")


@story
def a_stateful_set_loses_a_pod_after_each_move(team):
    team.open(3)
    team.create(replicated("StatefulSet", "db", 3))
    team.expect(3, db="Running Running Running")
    survivor = team.running("db-0")
    for _ in range(team.moves):
        yield from move(team)
        replace_pod(team, "db-1")
        team.expect(3, db="Running Running Running")
    assert team.running("db-0") == survivor


@story
def a_stateful_set_is_scaled_to_zero_and_up(team):
    """That is the only scaling that Kueue allows, and it strands a set that comes back at another size."""
    team.open(3)
    team.create(replicated("StatefulSet", "db", 2, podManagementPolicy="Parallel"))
    team.expect(2, db="Running Running")
    yield from all_moves(team)
    scale(team, "StatefulSet", "db", 0)
    team.expect(0, db="")
    team.wait(lambda: team.get("StatefulSet", "db")["status"]["replicas"], 0, "its status")
    size = 3 if team.site.runs == COHORTD else 2
    scale(team, "StatefulSet", "db", size)
    team.expect(size, db="Running " * size)


def change_while_cohortd_is_in_charge(team, change):
    """Kueue refuses these changes. After each move the set loses a pod, and its replacement needs no more quota."""
    if team.site.runs == COHORTD:
        change()
    for _ in range(team.moves):
        yield from move(team)
        reserved, count = team.reserved(), len(team.running())
        replace_pod(team, "db-0")
        team.expect(reserved, db="Running " * count)
        if team.site.runs == COHORTD:
            change()


def resize(team, step):
    running = team.running()
    count = len(running) + step
    scale(team, "StatefulSet", "db", count)
    team.expect(count, db="Running " * count)
    assert len(running.items() & team.running().items()) == min(count, len(running))


@story
def a_stateful_set_grows(team):
    team.open(4)
    team.create(replicated("StatefulSet", "db", 2))
    team.expect(2, db="Running Running")
    yield from change_while_cohortd_is_in_charge(team, lambda: resize(team, +1))


@story
def a_stateful_set_shrinks(team):
    team.open(3)
    team.create(replicated("StatefulSet", "db", 3))
    team.expect(3, db="Running Running Running")
    yield from change_while_cohortd_is_in_charge(team, lambda: resize(team, -1))


@story
def a_stateful_set_asks_for_more(team):
    def revise():
        cpu = team.reserved() // 2 + 1
        team.patch("StatefulSet", "db", {"spec": {"template": {"spec": template({"cpu": cpu})["spec"]}}})
        team.wait(lambda: [found["spec"]["containers"][0]["resources"]["requests"]["cpu"] for found in team.pods()],
                  [str(cpu)] * 2, "the rollout")
        team.expect(2 * cpu, db="Running Running")

    team.open(10)
    team.create(replicated("StatefulSet", "db", 2))
    team.expect(2, db="Running Running")
    yield from change_while_cohortd_is_in_charge(team, revise)


def create_as_first_released(team, kind, name, replicas):
    if team.site.runs == COHORTD:
        released.create(team.api, kind, name, replicas, team.name)
    else:
        team.create(replicated(kind, name, replicas))


@story
def a_stateful_set_of_the_first_release_keeps_running(team):
    team.open(4)
    create_as_first_released(team, "StatefulSet", "db", 2)
    team.expect(2, db="Running Running")
    yield from change_while_cohortd_is_in_charge(team, lambda: resize(team, +1))


@story
def a_deployment_of_the_first_release_stays_queued(team):
    team.open(2)
    create_as_first_released(team, "Deployment", "web", 2)
    team.expect(2, web="Running Running")
    running = team.running()
    yield from all_moves(team)
    scale(team, "Deployment", "web", 3)
    team.expect(2, web="Gated Running Running")
    assert team.running() == running and len(team.api.list("ReplicaSet", team.name)) == 1


@story
def a_stateful_set_that_waited_runs(team):
    team.open(2)
    team.create(job("first", 1))
    team.expect(1, first="Running")
    team.create(replicated("StatefulSet", "db", 2))
    team.expect(1, db="Gated")
    team.expect_workloads(2)
    yield from all_moves(team)
    team.finish("first")
    team.expect(2, db="Running Running")


@story
def a_stateful_set_is_preempted_and_runs_again(team):
    team.open(2)
    team.create(replicated("StatefulSet", "db", 2, podManagementPolicy="Parallel"))
    team.expect(2, db="Running Running")
    yield from all_moves(team)
    team.preempt_all()
    team.expect(2, db="Gated Gated", urgent="Running")
    team.finish("urgent")
    team.expect(2, db="Running Running")


@story
def a_stateful_set_rolls_out_a_new_image(team):
    def images():
        return [found["spec"]["containers"][0]["image"] for found in team.pods()]

    team.open(2)
    team.create(replicated("StatefulSet", "db", 2))
    team.expect(2, db="Running Running")
    yield from all_moves(team)
    [container] = team.get("StatefulSet", "db")["spec"]["template"]["spec"]["containers"]
    team.patch("StatefulSet", "db", {"spec": {"template": {"spec": {"containers": [{**container, "image": "new"}]}}}})
    team.wait(images, ["new", "new"], "the rollout")
    team.expect(2, db="Running Running")


def to_the_end(function, team):
    yield from function(team)
    team.expect_no_leak()


def advance_all(stories, failures):
    def advance(name):
        try:
            next(stories[name], None)
        except Exception as error:
            failures[name] = error

    with ThreadPoolExecutor(len(stories)) as pool:
        list(pool.map(advance, stories.keys() - failures.keys()))


@pytest.fixture(scope="module", params=ROUTES)
def failures(request, release, tmp_path_factory):
    """Plays the stories that were selected for this route, side by side. Returns the errors by story."""
    first, moves = ROUTES[request.param]
    selected = [item.callspec.params["function"] for item in request.session.items
                if item.module is request.module and item.callspec.params["failures"] == request.param]
    stories, failed = {}, {}
    with Site(release, first, tmp_path_factory.mktemp(request.param)) as site:
        for function in selected:
            team = Tenant(site, function.__name__.replace("_", "-"))
            team.moves = moves
            stories[function] = to_the_end(function, team)
        advance_all(stories, failed)
        for _ in range(moves):
            site.move()
            time.sleep(GRACE_SECONDS)
            advance_all(stories, failed)
    return failed


@pytest.mark.parametrize("function", STORIES, ids=lambda function: function.__name__)
def test_move(failures, function):
    if function in failures:
        raise failures[function]
