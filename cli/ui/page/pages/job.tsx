// `why`, with the job's history.

import { h, type JSX } from "preact";
import { amount, clockTime, count, fromNow, jobName, resourceName, sentence, words } from "../format";
import { Card, Chip, JobLink, Notice, Page, QueueLink, Stat, When } from "../parts/basics";
import { Live } from "../parts/live";
import { Table } from "../parts/table";
import { link } from "../route";
import type { Decisions, Obstacle, Why } from "../types";

const SOURCES: Partial<Record<Why["source"], string>> = {
  controller: "This is the controller's answer, which names no other namespace and tries no remedies.",
  status: "You may read only part of the cluster, so this is from the Workload's status, as the controller wrote it.",
};

function Sentences({
  title,
  items = [],
  style,
}: {
  title: string;
  items?: string[];
  style?: string;
}): JSX.Element | null {
  if (!items.length) return null;
  return (
    <div class={`sentences ${style ?? ""}`}>
      <h3>{title}</h3>
      <ul>
        {items.map((item) => (
          <li>{item}</li>
        ))}
      </ul>
    </div>
  );
}

function Holders({ obstacle }: { obstacle: Obstacle }): JSX.Element | null {
  const { holders = [], resource = "", moreHolders, heldByOthers } = obstacle;
  const held = (value: number) => <b>{`${amount(resource, value)} ${resourceName(resource)}`}</b>;
  if (!holders.length && !heldByOthers) return null;

  return (
    <div class="sentences">
      <h3>Held by</h3>
      <ul class="holders">
        {holders.map(({ name, namespace, amount }) => (
          <li>
            {held(amount)}
            {name ? <JobLink workload={{ name, namespace }} /> : <span>Pods in namespace {namespace}</span>}
          </li>
        ))}
        {heldByOthers && (
          <li>
            {held(heldByOthers)}
            <span>Other namespaces</span>
          </li>
        )}
        {moreHolders ? <li class="muted">And {count(moreHolders)} more</li> : null}
      </ul>
    </div>
  );
}

/** As a ref it runs once, whereas the attribute `open` would be put back after the user has folded it. */
function unfold(details: HTMLDetailsElement | null): void {
  if (details) details.open = true;
}

/** Several resources are often short for one cause, so only the first obstacle starts open. */
function ObstacleView({ obstacle, isFirst }: { obstacle: Obstacle; isFirst: boolean }): JSX.Element {
  const { message, holders, heldByOthers, preemption, remedies } = obstacle;

  if (!holders?.length && !heldByOthers && !remedies.length) return <p class="obstacle">{sentence(message)}</p>;
  return (
    <details class="obstacle" ref={isFirst ? unfold : undefined}>
      <summary>{sentence(message)}</summary>
      <div class="columns">
        <Holders obstacle={obstacle} />
        <Sentences title="It cannot preempt them" items={preemption} />
        <Sentences title="To get past this, do one of" items={remedies} style="remedies" />
      </div>
    </details>
  );
}

function Obstacles({ why }: { why: Why }): JSX.Element {
  return (
    <Card title="Why it waits">
      {why.obstacles?.map((obstacle, index) => (
        <ObstacleView obstacle={obstacle} isFirst={index === 0} />
      ))}
      <div class="obstacle columns">
        <Sentences title="To let it go before others, do one of" items={why.remedies} style="remedies" />
        <Sentences title="Being evicted from its tree" items={why.leaving} />
      </div>
      {why.moreRemedies && <p class="footnote">There was no time to try every remedy.</p>}
    </Card>
  );
}

function Flavors({ rows }: { rows: NonNullable<Why["flavors"]> }): JSX.Element {
  return (
    <Card title="What it asks for">
      <Table
        rows={rows}
        columns={[
          { title: "Resource", style: "lead", cell: (row) => <b>{sentence(resourceName(row.resource))}</b> },
          { title: "Flavor", cell: (row) => row.name },
          { title: "Asks", style: "number", cell: (row) => amount(row.resource, row.requested) },
          { title: "Available", style: "number", cell: (row) => amount(row.resource, row.available) },
          { title: "Verdict", cell: (row) => <Chip text={row.verdict} /> },
        ]}
      />
    </Card>
  );
}

function History({ why, decisions }: { why: Why; decisions: Decisions }): JSX.Element {
  const entries = [
    { time: why.createdAt, event: "Created", message: why.queue ? `Submitted to LocalQueue ${why.queue}` : "" },
    ...decisions.items,
    ...why.warnings.map(({ name, time, message }) => ({ time, event: name, message })),
  ].sort((a, b) => a.time.localeCompare(b.time));

  return (
    <Card title="History">
      <ol class="history">
        {entries.reverse().map(({ time, event, message }) => (
          <li>
            <When time={time} />
            <Chip text={event} />
            <p>{message}</p>
          </li>
        ))}
      </ol>
      <p class="footnote">Events expire, after an hour on most clusters. The last admission and eviction stay.</p>
    </Card>
  );
}

function Start({ why }: { why: Why }): JSX.Element {
  const time = Date.parse(why.expectedStart ?? "");

  if (Number.isNaN(time))
    return (
      <Stat label="Expected start" value={sentence(why.expectedStart ?? "…")} detail={sentence(why.startNote ?? "")} />
    );
  return (
    <Stat label="Expected start" value={sentence(fromNow(time))} detail={`${clockTime(time)}, going by time limits`} />
  );
}

function Explanation({ why }: { why: Why }): JSX.Element {
  const { namespace, name, position, obstacles } = why;
  const queue = <QueueLink name={why.clusterQueue} />;
  const place = position && `${count(position)} of ${count(why.waiting ?? 0)}`;

  return (
    <Page
      title={jobName(why)}
      above={<a href={link(["jobs"], { namespace })}>{namespace}</a>}
      lead={why.ownerKind ? `${why.ownerKind}, with the Workload ${name}` : "Workload"}
    >
      <div class="stats">
        <Stat label="State" value={words(why.state)} detail={why.reason && <Chip text={why.reason} />} />
        {place ? (
          <Stat label="Place in the queue" value={place} detail={queue} />
        ) : (
          <Stat label="LocalQueue" value={why.queue ?? "None"} detail={why.clusterQueue && queue} />
        )}
        <Stat label="Priority" value={count(why.priority ?? 0)} />
        {why.state === "Waiting" && <Start why={why} />}
      </div>
      {!obstacles?.length && why.message && <Notice tone="info">{why.message}</Notice>}
      {why.statusMessage && (
        <Notice tone="warn" title="The controller last wrote">
          {why.statusMessage}
        </Notice>
      )}
      {why.failedChecks.map((check) => (
        <Notice tone="bad" title={`AdmissionCheck ${check.name} says ${check.state}`}>
          {check.message}
        </Notice>
      ))}
      {obstacles?.length || why.remedies?.length ? <Obstacles why={why} /> : null}
      {why.flavors?.length ? <Flavors rows={why.flavors} /> : null}
      <Live<Decisions>
        view="events"
        query={{ namespace, workload: name }}
        pace="at leisure"
        show={(decisions) => <History why={why} decisions={decisions} />}
      />
      {SOURCES[why.source] && <Notice tone="info">{SOURCES[why.source]}</Notice>}
    </Page>
  );
}

/** The thorough answer is older, and is used only while it still tells the same story. */
function freshest(quick: Why, thorough?: Why): Why {
  const story = ({ name, state, reason, message, position, waiting }: Why) =>
    [name, state, reason, message, position, waiting].join();
  return thorough && story(thorough) === story(quick) ? thorough : quick;
}

export function JobPage(query: { namespace: string; kind: string; name: string }): JSX.Element {
  const { namespace, kind, name } = query;
  return (
    <Live<Why>
      view="why"
      query={{ namespace, kind, name }}
      pace="twice"
      show={(quick, thorough) => <Explanation why={freshest(quick, thorough)} />}
    />
  );
}
