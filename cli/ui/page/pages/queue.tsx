// What runs and what waits: in one queue, in one namespace, or everywhere.

import { h, type JSX } from "preact";
import type { Query } from "../api";
import { amounts, clockTime, count, duration, keyOf, resourcesOf, sentence } from "../format";
import { Card, Chip, Empty, JobLink, Notice, Page, QueueLink, When } from "../parts/basics";
import { Live } from "../parts/live";
import { QuotaBar, QuotaLegend } from "../parts/quota_bar";
import { Table } from "../parts/table";
import { Timeline } from "../parts/timeline";
import { link, linkWith } from "../route";
import type { Forecast, List, Member, Queue, Running, Waiting } from "../types";

/** As in the plugin. */
const PAGE_SIZE = 50;

function ExpectedStart({ expectedStart, startNote }: Forecast): JSX.Element {
  if (!expectedStart) return <span class="muted">…</span>;
  if (expectedStart === "never" || expectedStart === "unknown")
    return (
      <div class="job">
        <span>{sentence(expectedStart)}</span>
        <small>{sentence(startNote ?? "")}</small>
      </div>
    );
  return (
    <div class="job">
      <When time={expectedStart} />
      <small>{clockTime(Date.parse(expectedStart))}</small>
    </div>
  );
}

function Pager({ page, total }: { page: number; total: number }): JSX.Element {
  const next = (page + 1) * PAGE_SIZE;

  return (
    <div class="pager">
      {total > PAGE_SIZE &&
        page * PAGE_SIZE < total &&
        `${count(page * PAGE_SIZE + 1)}–${count(Math.min(next, total))} of `}
      {count(total)}
      {page > 0 && <a href={linkWith({ page: String(page - 1) })}>Earlier</a>}
      {next < total && <a href={linkWith({ page: String(page + 1) })}>Later</a>}
    </div>
  );
}

function WaitingTable({ rows, namesQueue }: { rows: Waiting[]; namesQueue: boolean }): JSX.Element {
  const cause = (row: Waiting) => (
    <div class="cause">
      <Chip text={row.reason} /> {row.promised && <Chip text="Promised" />}
      <small title={row.message}>{row.message}</small>
    </div>
  );

  return (
    <Table
      rows={rows}
      keyOf={keyOf}
      columns={[
        { title: "Job", style: "lead", cell: (row) => <JobLink workload={row} /> },
        namesQueue && { title: "Queue", cell: (row) => <QueueLink name={row.clusterQueue} /> },
        { title: "Place", style: "number", cell: (row) => (row.position ? count(row.position) : "–") },
        { title: "Priority", style: "number", cell: (row) => row.priority },
        { title: "Asks for", style: "long", cell: (row) => amounts(row.requests) },
        { title: "Waited", cell: (row) => duration(row.waitedSeconds * 1000) },
        { title: "Starts", cell: ExpectedStart },
        { title: "Cause", style: "wide", cell: cause },
      ]}
    />
  );
}

function RunningTable({ rows, namesQueue }: { rows: Running[]; namesQueue: boolean }): JSX.Element {
  return (
    <Table
      rows={rows}
      keyOf={keyOf}
      columns={[
        { title: "Job", style: "lead", cell: (row) => <JobLink workload={row} /> },
        namesQueue && { title: "Queue", cell: (row) => <QueueLink name={row.clusterQueue} /> },
        { title: "State", cell: (row) => <Chip text={row.state} /> },
        { title: "Priority", style: "number", cell: (row) => row.priority },
        { title: "Holds", style: "long", cell: (row) => amounts(row.requests) },
        { title: "Started", cell: (row) => (row.startedAt ? <When time={row.startedAt} /> : "Not yet") },
        { title: "Ends by", cell: (row) => (row.endsAt ? <When time={row.endsAt} /> : "No limit") },
      ]}
    />
  );
}

function withForecasts(items: Waiting[], thorough?: Queue): Waiting[] {
  const known = new Map(thorough?.items.map((item) => [keyOf(item), item]));

  return items.map((item) => {
    const { expectedStart, startNote } = known.get(keyOf(item)) ?? {};
    return { ...item, expectedStart, startNote };
  });
}

function Work({
  queue,
  thorough,
  page,
  name,
}: {
  queue: Queue;
  thorough?: Queue;
  page: number;
  name?: string;
}): JSX.Element {
  const { running, total, totalRunning } = queue;
  const waiting = withForecasts(queue.items, thorough);
  const some = running.length < totalRunning ? `The ${running.length} that end first, of ` : "";

  return (
    <div class="stack">
      {queue.source === "status" && (
        <Notice tone="info">
          These causes are as the controller last wrote them. Places and forecasts need the right to read the whole
          cluster, or the controller's visibility API.
        </Notice>
      )}
      <Timeline running={running} waiting={waiting} />
      <Card title="Waiting" aside={<Pager page={page} total={total} />}>
        {total ? (
          <WaitingTable rows={waiting} namesQueue={!name} />
        ) : (
          <Empty icon="check" title="Nothing waits">
            A job shows here, with the cause, whenever it cannot have its quota at once.
          </Empty>
        )}
      </Card>
      <Card title="Running" aside={some + count(totalRunning)}>
        {totalRunning ? (
          <RunningTable rows={running} namesQueue={!name} />
        ) : (
          <Empty icon="queue" title="Nothing runs">
            To queue a job, give it the label <code>kueue.x-k8s.io/queue-name</code> with the name of a LocalQueue.
          </Empty>
        )}
      </Card>
    </div>
  );
}

function QueueQuota({ member }: { member?: Member }): JSX.Element | null {
  if (!member) return null;

  const quotas = resourcesOf(member.resources.map(({ name }) => name)).flatMap((name) =>
    member.resources.filter((quota) => quota.name === name),
  );

  return (
    <div class="stack">
      {member.reason && (
        <Notice tone="bad" title={member.reason}>
          {member.message}
        </Notice>
      )}
      <Card title="Quota" aside={<QuotaLegend />}>
        <div class="quotas">
          {quotas.map((quota) => (
            <QuotaBar quota={quota} member={member} />
          ))}
        </div>
        {member.parent && (
          <p class="footnote">
            It borrows and lends in the cohort <a href={link(["cohorts", member.parent])}>{member.parent}</a>.
          </p>
        )}
      </Card>
    </div>
  );
}

export function QueuePage({ name, query }: { name?: string; query: Query }): JSX.Element {
  const { namespace } = query;
  const page = Math.max(0, Number.parseInt(query.page ?? "", 10) || 0);
  const quota = (tree: List<Member>) => <QueueQuota member={tree.items.find(({ kind }) => kind === "ClusterQueue")} />;

  return (
    <Page
      title={name ?? (namespace ? `Jobs in ${namespace}` : "Jobs")}
      above={name && <a href={link([])}>Quotas</a>}
      lead={`What runs and what waits${name && namespace ? ` of namespace ${namespace}` : ""}, in the order of admission.`}
      tools={
        <a class="button" href={link(["events"], { queue: name, namespace })}>
          Recent preemptions
        </a>
      }
    >
      {name && <Live view="tree" query={{ name }} isOptional={true} show={quota} />}
      <Live<Queue>
        view="queue"
        query={{ name, namespace, page: String(page) }}
        pace="twice"
        show={(queue, thorough) => <Work queue={queue} thorough={thorough} page={page} name={name} />}
      />
    </Page>
  );
}
