"""Takes the README's screenshot of the dashboard, on the cluster that `make up` would start."""

import argparse
from pathlib import Path

from demo import busy_cluster
from testbed import paths
from testbed.dashboard import DESKTOP, PHONE, Browser, Dashboard

PAGES = ["", "queues/pretraining", "jobs", "jobs/pretraining/job/moe-router-study", "racks", "usage", "events",
         "clusters", "plan"]


def take_all(browser: Browser, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for page in PAGES:
        browser.visit(page)
        browser.wait_for_forecasts()
        for look, size, dark in (("desktop", DESKTOP, False), ("dark", DESKTOP, True), ("phone", PHONE, False)):
            browser.emulate(size, dark=dark)
            browser.screenshot(folder / f"{page.replace('/', '-') or 'quotas'}.{look}.png", whole=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", metavar="FOLDER", type=Path, help="every page instead, also dark and at phone width")
    args = parser.parse_args()

    with busy_cluster() as (plane, _), Dashboard(plane.admin_kubeconfig, plane.dir / "ui.log") as dashboard, \
            Browser() as browser:
        browser.open(dashboard)
        if args.all:
            take_all(browser, args.all)
        else:
            browser.screenshot(paths.ROOT / "docs" / "dashboard.png")


if __name__ == "__main__":
    main()
