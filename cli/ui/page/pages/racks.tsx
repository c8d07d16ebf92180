// A heat map of what is free, with a tile for each domain of the last level.

import { h, type JSX } from "preact";
import { amount, count, resourceName, resourcesOf } from "../format";
import { Card, Empty, Legend, Notice, Page, Stat } from "../parts/basics";
import { Live } from "../parts/live";
import type { Domain, Flavor, List } from "../types";

const SHADES = 4;

/** The domains just above the last level, with their paths as names. */
function racksOf(domain: Domain, path: string[] = []): Domain[] {
  const children = domain.domains ?? [];

  if (children.some((child) => child.domains))
    return children.flatMap((child) => racksOf(child, [...path, child.name]));
  return [{ ...domain, name: path.join(" / ") || "All nodes" }];
}

function Tile({ leaf, resource }: { leaf: Domain; resource: string }): JSX.Element {
  const [free = 0, capacity = 0] = [leaf.free[resource], leaf.capacity[resource]];
  const shade = free && free >= capacity ? SHADES : Math.ceil((free / (capacity || 1)) * (SHADES - 1));
  const figures = `${amount(resource, free)} of ${amount(resource, capacity)} ${resourceName(resource)} free`;
  const label = `${leaf.name}: ${leaf.usableNodes ? figures : "cannot be used"}`;

  return (
    <li class={leaf.usableNodes ? `free-${shade}` : "down"} title={label} aria-label={label}>
      {leaf.usableNodes ? amount(resource, free) : "×"}
    </li>
  );
}

function Rack({ rack, resource }: { rack: Domain; resource: string }): JSX.Element {
  return (
    <div class="rack">
      <div class="quota">
        <span class="what">{rack.name}</span>
        <span class="figures">
          <b>{amount(resource, rack.free[resource] ?? 0)}</b> / {amount(resource, rack.capacity[resource] ?? 0)} free
        </span>
      </div>
      <ul>
        {rack.domains?.map((leaf) => (
          <Tile leaf={leaf} resource={resource} />
        ))}
      </ul>
    </div>
  );
}

function HeatMap({ flavor }: { flavor: Flavor }): JSX.Element {
  const { name, levels = [], message, unlabelledNodes } = flavor;
  const names = resourcesOf(Object.keys(flavor.capacity ?? {}));
  const resource = names.find((each) => each.includes("/")) ?? "cpu";
  const free = (value = 0) => `${amount(resource, value)} ${resourceName(resource)}`;
  const legend = (
    <Legend
      entries={[
        ["free-0", "Full"],
        ["free-2", "Partly free"],
        ["free-4", "Free"],
        ["down", "Cannot be used"],
      ]}
    />
  );

  return (
    <div class="stack" key={name}>
      {message && (
        <Notice tone="bad" title={name}>
          {message}
        </Notice>
      )}
      {unlabelledNodes ? (
        <Notice tone="warn">
          {count(unlabelledNodes)} of the nodes of {name} lack a label of Topology {flavor.topology}, and cannot be
          used.
        </Notice>
      ) : null}
      {levels.length > 0 && (
        <Card title={name} aside={legend}>
          <div class="stats inset">
            <Stat
              label="Free in all"
              value={free(flavor.free[resource])}
              detail={`${count(flavor.usableNodes)} of ${count(flavor.nodes)} nodes can be used`}
            />
            {levels.map(({ nodeLabel, largestGang }) => (
              <Stat
                label={`Most in one ${nodeLabel.split("/").pop()}`}
                value={free(largestGang[resource]?.amount)}
                detail={largestGang[resource]?.domain}
              />
            ))}
          </div>
          <div class="racks">
            {racksOf(flavor).map((rack) => (
              <Rack rack={rack} resource={resource} />
            ))}
          </div>
        </Card>
      )}
    </div>
  );
}

function show({ items }: List<Flavor>): JSX.Element | JSX.Element[] {
  if (items.length) return items.map((flavor) => <HeatMap flavor={flavor} />);
  return (
    <Empty icon="racks" title="No flavor has a topology">
      Make a Topology of the node labels for your blocks and racks, and name it in <code>spec.topologyName</code> of a
      ResourceFlavor.
    </Empty>
  );
}

export function RacksPage(): JSX.Element {
  return (
    <Page title="Racks" lead="Where there is room, and how large a gang would fit.">
      <Live view="topology" show={show} />
    </Page>
  );
}
