// Each budget, with what has been spent of it day by day.

import { h, type JSX } from "preact";
import { count, DAY, hours, hoursUnit, sum } from "../format";
import { objectLink } from "../route";
import type { Budget, Member, Usage } from "../types";
import { Card, Chip, When } from "./basics";
import { Chart } from "./chart";
import { Live } from "./live";
import { Meter } from "./quota_bar";

const MOST_SHOWN = 12;

interface Line {
  member: Member;
  budget: Budget;
  resource: string;
  limit: number;
  spent: number;
}

function startOf({ period, resetTime }: Budget): number {
  const end = new Date(resetTime);

  if (period === "month") return Date.UTC(end.getUTCFullYear(), end.getUTCMonth() - 1);
  return end.getTime() - (period === "week" ? 7 : 1) * DAY;
}

function linesOf(member: Member): Line[] {
  const { budget } = member;

  return (
    budget?.resources?.map(({ name, limit, spent }) => ({
      member,
      budget,
      resource: name,
      limit: Number.parseFloat(limit),
      spent: Number.parseFloat(spent),
    })) ?? []
  );
}

function History({ line, usage }: { line: Line; usage: Usage }): JSX.Element {
  const { member, budget, resource, limit } = line;
  const from = startOf(budget);
  const days = (Date.parse(budget.resetTime) - from) / DAY;
  const skipped = (from - Date.parse(usage.from)) / DAY;
  const rows = usage.items.filter((row) => row.name === member.name && row.resource === resource);
  const spent = Array.from({ length: Math.ceil((Date.now() - from) / DAY) }, (_, day) =>
    sum(rows.flatMap((row) => row.dailyHours.slice(skipped, skipped + day + 1))),
  );
  const series = [
    { name: "Budget", style: "limit", values: Array(days).fill(limit) },
    { name: "Spent so far", style: "series-0", values: spent },
  ];

  return (
    <Chart label={`What ${member.name} has spent so far`} resource={resource} from={from} days={days} series={series} />
  );
}

function BudgetView({ line, usage }: { line: Line; usage: Usage }): JSX.Element {
  const { member, budget, resource, limit, spent } = line;

  return (
    <div class="budget">
      <div class="quota">
        <span class="what">
          <a href={objectLink(member)}>{member.name}</a> {spent >= limit && <Chip text="Exhausted" />}
        </span>
        <span class="figures">
          <b>{hours(resource, spent)}</b> / {hours(resource, limit)} {hoursUnit(resource)} a {budget.period}
        </span>
        <Meter parts={[[spent >= limit ? "over" : "own", spent]]} whole={limit} />
      </div>
      {budget.period !== "day" && <History line={line} usage={usage} />}
      <small>
        Starts again <When time={budget.resetTime} />
      </small>
    </div>
  );
}

export function Budgets({ members }: { members: Member[] }): JSX.Element | null {
  const all = members.flatMap(linesOf).sort((a, b) => b.spent / b.limit - a.spent / a.limit);
  const lines = all.slice(0, MOST_SHOWN);
  if (!lines.length) return null;

  const from = new Date(Math.min(...lines.map(({ budget }) => startOf(budget)))).toISOString().slice(0, 10);
  const group = (kind: Member["kind"], by: string) => {
    const own = lines.filter(({ member }) => member.kind === kind);
    const show = (usage: Usage) => own.map((line) => <BudgetView line={line} usage={usage} />);
    return own.length > 0 && <Live view="usage" query={{ by, from }} pace="at leisure" show={show} />;
  };

  return (
    <Card title="Budgets" aside={all.length > lines.length && `The ${MOST_SHOWN} most spent, of ${count(all.length)}`}>
      <div class="budgets">
        {group("Cohort", "cohort")}
        {group("ClusterQueue", "queue")}
      </div>
    </Card>
  );
}
