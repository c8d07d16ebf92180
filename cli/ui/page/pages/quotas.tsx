// The first page: whatever is wrong, and then the tree.

import { h, type JSX } from "preact";
import { connection } from "../connection";
import { amount, count, resourceName, resourcesOf, sentence, sum } from "../format";
import { Card, Chip, Empty, Notice, Page, Stat } from "../parts/basics";
import { Live } from "../parts/live";
import { Meter, QuotaLegend } from "../parts/quota_bar";
import { type Branch, growForest, membersOf, Tree } from "../parts/tree";
import { link, objectLink } from "../route";
import type { List, Member, Trouble } from "../types";

const TROUBLES_SHOWN = 8;

type Troubles = List<Trouble> & { more: number };

function TroubleList({ members, others }: { members: Member[]; others?: Troubles }): JSX.Element | null {
  const own = members.flatMap(({ kind, name, reason, message = "" }) =>
    reason ? { kind, name, reason, message } : [],
  );
  const shown: Trouble[] = [...own.slice(0, TROUBLES_SHOWN), ...(others?.items ?? [])];
  const more = Math.max(0, own.length - TROUBLES_SHOWN) + (others?.more ?? 0);
  if (!shown.length) return null;

  return (
    <Card title="Needs attention" aside={more > 0 && `And ${count(more)} more`}>
      <ul class="troubles">
        {shown.map((trouble) => (
          <li>
            <div class="job">
              <a href={objectLink(trouble)}>{trouble.name}</a>
              <small>{[trouble.namespace, trouble.kind].filter(Boolean).join(" · ")}</small>
            </div>
            <Chip text={trouble.reason} />
            <p>{trouble.message}</p>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** Null unless every part is known. */
function total(parts: (number | null)[]): number | null {
  return parts.includes(null) ? null : sum(parts as number[]);
}

function Totals({ roots }: { roots: Branch[] }): JSX.Element | null {
  const members = roots.map(({ member }) => member);
  const quotas = members.flatMap(({ resources }) => resources);
  if (members.some(({ source }) => source === "partial")) return null;

  const resource = (name: string) => {
    const own = quotas.filter((quota) => quota.name === name);
    const [used, nominal] = [total(own.map((quota) => quota.used)), total(own.map((quota) => quota.nominal))];
    const meter = <Meter parts={[["own", used ?? 0]]} whole={nominal ?? 0} />;
    return (
      <Stat
        label={`${sentence(resourceName(name))} in use`}
        value={`${amount(name, used)} / ${amount(name, nominal)}`}
        detail={meter}
      />
    );
  };

  return (
    <div class="stats">
      {resourcesOf(quotas.map(({ name }) => name))
        .slice(0, 2)
        .map(resource)}
      <Stat
        label="Running"
        value={amount("", total(members.map((member) => member.admittedWorkloads)))}
        detail="Jobs that are admitted"
      />
      <Stat
        label="Waiting"
        value={amount("", total(members.map((member) => member.pendingWorkloads)))}
        detail={<a href={link(["jobs"])}>See why they wait</a>}
      />
    </div>
  );
}

function Forest({ tree, cohort }: { tree: List<Member>; cohort?: string }): JSX.Element {
  const forest = growForest(tree.items);
  const top = forest.cohorts.get(cohort ?? "");
  const roots = top ? [top] : forest.roots;
  const members = membersOf(roots);

  if (cohort && !top)
    return (
      <Empty icon="search" title={`There is no Cohort “${cohort}”`}>
        It may have been deleted. <a href={link([])}>See all quotas</a>
      </Empty>
    );
  if (!roots.length)
    return (
      <Empty icon="tree" title="No quotas yet">
        Cohorts and ClusterQueues show here as soon as they are applied. You can{" "}
        <a href={link(["plan"])}>try a manifest</a> first.
      </Empty>
    );
  return (
    <div class="stack">
      {tree.partial && (
        <Notice tone="info">
          These figures are from the statuses that the controller wrote, since you may not list all{" "}
          {connection.cluster?.withheld}.
        </Notice>
      )}
      {top ? (
        <TroubleList members={members} />
      ) : (
        <Live<Troubles>
          view="troubles"
          isOptional={true}
          show={(others) => <TroubleList members={members} others={others} />}
        />
      )}
      <Totals roots={roots} />
      <Card title="Quota tree" aside={<QuotaLegend />}>
        <Tree roots={roots} />
      </Card>
    </div>
  );
}

export function QuotasPage({ cohort }: { cohort?: string }): JSX.Element {
  return (
    <Page
      title={cohort ?? "Quotas"}
      above={cohort && <a href={link([])}>Quotas</a>}
      lead="What each team uses, borrows and lends."
    >
      <Live<List<Member>> view="tree" show={(tree) => <Forest tree={tree} cohort={cohort} />} />
    </Page>
  );
}
