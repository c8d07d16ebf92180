"""The cases of `make bench`. Each module says its method, and docs/performance.md has the main figures."""

from typing import Callable

from benchmarks import (backfill, backlog, churn, crowd, dashboard, devices, drain, kinds, large_cluster, micro,
                        one_job, real_jobs, topology, usage)
from benchmarks.result import Result
from benchmarks.stage import Options

CASES: dict[str, Callable[[Options], list[Result]]] = {
    "micro": micro.run,
    "drain": drain.run,
    "real-jobs": real_jobs.run,
    "one-job": one_job.run,
    "churn": churn.run,
    "backlog": backlog.run,
    "job-backlog": backlog.run_with_jobs,
    "crowd": crowd.run,
    "backfill": backfill.run,
    "usage": usage.run,
    "kinds": kinds.run,
    "topology": topology.run,
    "devices": devices.run,
    "dashboard": dashboard.run,
    "large-cluster": large_cluster.run,  # freshness and the webhook are measured on its cluster
}
