// The MultiKueue workers.

import { h, type JSX } from "preact";
import { amount, count, resourceName, resourcesOf, sentence } from "../format";
import { Card, Chip, Empty, Page } from "../parts/basics";
import { Live } from "../parts/live";
import { Meter } from "../parts/quota_bar";
import type { List, Worker } from "../types";

function Capacity({ worker, resource }: { worker: Worker; resource: string }): JSX.Element {
  const [capacity = 0, idle = 0] = [worker.capacity[resource], worker.idle[resource]];

  return (
    <div class="quota">
      <span class="what">{sentence(resourceName(resource))}</span>
      <span class="figures">
        <b>{amount(resource, idle)}</b> / {amount(resource, capacity)} idle
      </span>
      <Meter parts={[["own", capacity - idle]]} whole={capacity} />
    </div>
  );
}

function WorkerCard({ worker }: { worker: Worker }): JSX.Element {
  const { name, active, reason, message, serverVersion, nodes, configs } = worker;
  const facts = [
    serverVersion,
    nodes !== undefined && `${count(nodes)} nodes`,
    configs?.length && `in ${configs.join(", ")}`,
  ].filter(Boolean);

  return (
    <Card title={name} aside={<Chip text={active ? "Active" : (reason ?? "Unknown")} />}>
      <div class="padded">
        {!active && <p>{message}</p>}
        {resourcesOf(Object.keys(worker.capacity)).map((resource) => (
          <Capacity worker={worker} resource={resource} />
        ))}
        {facts.length > 0 && <small>{facts.join(" · ")}</small>}
      </div>
    </Card>
  );
}

function show({ items }: List<Worker>): JSX.Element {
  if (!items.length)
    return (
      <Empty icon="clusters" title="No worker clusters">
        All jobs run in this cluster. To send some elsewhere, add a MultiKueueCluster for each worker.
      </Empty>
    );
  return (
    <div class="cards">
      {items.map((worker) => (
        <WorkerCard worker={worker} />
      ))}
    </div>
  );
}

export function ClustersPage(): JSX.Element {
  return (
    <Page title="Workers" lead="The clusters that jobs can be sent to, and what is idle in each.">
      <Live view="clusters" pace="at leisure" show={show} />
    </Page>
  );
}
