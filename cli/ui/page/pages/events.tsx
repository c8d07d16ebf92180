// `events`: who displaced whom.

import { h, type JSX } from "preact";
import type { Query } from "../api";
import { count } from "../format";
import { Card, Chip, Empty, JobLink, Page, QueueLink, Tabs, When } from "../parts/basics";
import { Live } from "../parts/live";
import { Table } from "../parts/table";
import { linkWith } from "../route";
import type { Decision, Decisions } from "../types";

const TYPES = { preemptions: "Preemptions", evictions: "Evictions", admissions: "Admissions", all: "All" };

function preemptorOf({ preemptor }: Decision): JSX.Element | string {
  if (preemptor) return <JobLink workload={preemptor} />;
  return preemptor === null ? <span class="muted">Gone, or not yours to see</span> : "–";
}

function show({ items, total }: Decisions): JSX.Element {
  if (!items.length)
    return (
      <Empty icon="check" title="None on record">
        When one job takes the place of another, both are named here, with the reason. Events expire, after an hour on
        most clusters.
      </Empty>
    );
  return (
    <Card title="Latest first" aside={`${items.length < total ? `${items.length} of ` : ""}${count(total)}`}>
      <Table
        rows={[...items].reverse()}
        columns={[
          { title: "Job", style: "lead", cell: (row) => <JobLink workload={row} /> },
          { title: "What", cell: (row) => <Chip text={row.event} /> },
          { title: "When", cell: (row) => <When time={row.time} /> },
          { title: "Queue", cell: (row) => <QueueLink name={row.clusterQueue} /> },
          { title: "Displaced by", style: "long", cell: preemptorOf },
          { title: "Why", style: "wide", cell: (row) => <small>{row.message}</small> },
        ]}
      />
    </Card>
  );
}

export function EventsPage({ query }: { query: Query }): JSX.Element {
  const { type = "preemptions", queue, namespace } = query;
  const scope = [queue && ` in the queue ${queue}`, namespace && ` in namespace ${namespace}`].filter(Boolean).join("");
  const tabs = Object.entries(TYPES).map(([name, title]) => ({
    title,
    href: linkWith({ type: name }),
    isCurrent: name === type,
  }));

  return (
    <Page
      title="Preemptions"
      lead={`Who was displaced${scope}, by whom, and why.`}
      tools={<Tabs label="Type" tabs={tabs} />}
    >
      <Live view="events" query={{ type, queue, namespace }} pace="at leisure" show={show} />
    </Page>
  );
}
