// The frame around every page, and which page an address stands for.

import { Component, h, type JSX } from "preact";
import { type Cluster, connection, subscribe } from "./connection";
import { clockTime } from "./format";
import { ClustersPage } from "./pages/clusters";
import { EventsPage } from "./pages/events";
import { JobPage } from "./pages/job";
import { PlanPage } from "./pages/plan";
import { QueuePage } from "./pages/queue";
import { QuotasPage } from "./pages/quotas";
import { RacksPage } from "./pages/racks";
import { UsagePage } from "./pages/usage";
import { Empty, Notice } from "./parts/basics";
import { Icon, type IconName } from "./parts/icon";
import { Search } from "./parts/search";
import { currentRoute, link, type Route } from "./route";

const SECTIONS: { title: string; icon: IconName; pages: string[] }[] = [
  { title: "Quotas", icon: "tree", pages: ["", "cohorts", "queues"] },
  { title: "Jobs", icon: "queue", pages: ["jobs"] },
  { title: "Racks", icon: "racks", pages: ["racks"] },
  { title: "Usage", icon: "usage", pages: ["usage"] },
  { title: "Preemptions", icon: "swap", pages: ["events"] },
  { title: "Workers", icon: "clusters", pages: ["clusters"] },
  { title: "Plan", icon: "plan", pages: ["plan"] },
];

const STATES = {
  connecting: "Connecting",
  live: "Live",
  clusterLost: "Cluster lost",
  pluginLost: "Disconnected",
  refused: "Locked",
};

function pageFor({ path, query }: Route, cluster: Cluster): JSX.Element {
  const [page = "", first, kind, name] = path;

  if (page === "" && !cluster.hasTree) return <QueuePage query={{ namespace: cluster.namespace, ...query }} />;
  if (page === "" || page === "cohorts") return <QuotasPage cohort={first} />;
  if (page === "jobs" && first && kind && name) return <JobPage namespace={first} kind={kind} name={name} />;
  if (page === "jobs") return <QueuePage query={query} />;
  if (page === "queues") return <QueuePage name={first} query={query} />;
  if (page === "racks") return <RacksPage />;
  if (page === "usage") return <UsagePage query={query} />;
  if (page === "events") return <EventsPage query={query} />;
  if (page === "clusters") return <ClustersPage />;
  if (page === "plan") return <PlanPage />;
  return (
    <Empty icon="search" title="There is no such page">
      <a href={link([])}>Go to the quotas</a>
    </Empty>
  );
}

function Outage(): JSX.Element {
  const { state, trouble, lostAt = 0, cluster } = connection;
  const age = cluster ? `What you see is from ${clockTime(lostAt)}.` : "";

  return (
    <div class="outage" role="alert">
      {state === "clusterLost" && (
        <Notice tone="bad" title="The cluster is lost, and the plugin is trying again">
          {age} <span class="cause">{trouble}</span>
        </Notice>
      )}
      {state === "pluginLost" && (
        <Notice tone="bad" title="The plugin has stopped">
          {age} Run <code>kubectl cohort ui</code> again, and open the address that it prints.
        </Notice>
      )}
    </div>
  );
}

function Content({ route }: { route: Route }): JSX.Element {
  if (connection.state === "refused")
    return (
      <Empty icon="lock" title="This page needs your own token">
        Run <code>kubectl cohort ui</code>, and open the address that it prints. This link then works, with your own
        rights.
      </Empty>
    );
  if (!connection.cluster) return <div class="skeleton" aria-busy={connection.state === "connecting"} />;
  return (
    <div key={route.path.join("/")} class={connection.state === "live" ? "content" : "content stale"}>
      {pageFor(route, connection.cluster)}
    </div>
  );
}

function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}

export class App extends Component<object, { route: Route }> {
  state = { route: currentRoute() };
  /** What the frame shows of the connection. Most news changes none of it. */
  private shown = "";

  componentDidMount(): void {
    subscribe(() => {
      const shown = JSON.stringify({ ...connection, version: 0 });
      if (shown !== this.shown) this.forceUpdate();
      this.shown = shown;
    });
    addEventListener("hashchange", () => this.navigate());
  }

  private navigate(): void {
    const route = currentRoute();

    if (link(route.path) !== link(this.state.route.path)) {
      scrollTo(0, 0);
      focusMain();
    }
    this.setState({ route });
  }

  render(): JSX.Element {
    const { route } = this.state;
    const { cluster, state } = connection;

    return (
      <div class="frame">
        <button type="button" class="skip" onClick={focusMain}>
          Skip to the content
        </button>
        <a class="brand" href={link([])}>
          <img src="icon.svg" alt="" width="26" height="26" />
          <span>cohortd</span>
        </a>
        <header class="bar">
          <Search />
          <span class={`status ${state}`} role="status" title={cluster?.server}>
            {STATES[state]}
          </span>
        </header>
        <nav aria-label="Pages">
          {SECTIONS.map(({ title, icon, pages }) => (
            <a href={link(pages.slice(0, 1))} aria-current={pages.includes(route.path[0] ?? "") ? "page" : undefined}>
              <Icon name={icon} />
              {title}
            </a>
          ))}
          <p class="server">{cluster?.server.replace("https://", "")}</p>
        </nav>
        <main tabIndex={-1}>
          <Outage />
          <Content route={route} />
        </main>
      </div>
    );
  }
}
