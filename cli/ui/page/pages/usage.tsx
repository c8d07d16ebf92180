// Usage and budgets over time.

import { Component, h, type JSX } from "preact";
import { ask, type Query, withQuery } from "../api";
import { count, duration, hours, hoursUnit, resourceName, resourcesOf, sentence, sum } from "../format";
import { Card, Empty, Legend, Notice, Page, Tabs } from "../parts/basics";
import { Budgets } from "../parts/budgets";
import { Chart, type Series } from "../parts/chart";
import { Icon } from "../parts/icon";
import { Live } from "../parts/live";
import { Table } from "../parts/table";
import { go, linkWith } from "../route";
import type { List, Member, Usage, UsageRow } from "../types";

const GROUPINGS = ["queue", "cohort", "namespace"];
const COLOURS = 6;
const MOST_ROWS = 100;

function addUp(name: string, style: string, rows: UsageRow[]): Series {
  return {
    name,
    style,
    values: rows[0]?.dailyHours.map((_, day) => sum(rows.map((row) => row.dailyHours[day] ?? 0))) ?? [],
  };
}

/** The largest names, over all their flavors; and the rest as one, if that is a true sum. */
function seriesOf(rows: UsageRow[], addsUp: boolean): Series[] {
  const totals = new Map<string, number>();
  for (const row of rows) totals.set(row.name, (totals.get(row.name) ?? 0) + row.hours);

  const names = [...totals]
    .sort((a, b) => b[1] - a[1])
    .slice(0, COLOURS)
    .map(([name]) => name);
  const series = names.map((name, index) =>
    addUp(
      name,
      `series-${index}`,
      rows.filter((row) => row.name === name),
    ),
  );
  const others = rows.filter((row) => !names.includes(row.name));

  return addsUp && others.length ? [...series, addUp("Others", "series-rest", others)] : series;
}

function Report({ usage, by, wanted }: { usage: Usage; by: string; wanted?: string }): JSX.Element {
  const resources = resourcesOf(usage.items.map((row) => row.resource));
  const resource = resources.find((name) => name === wanted) ?? resources[0];

  if (!resource)
    return (
      <Empty icon="usage" title="No usage is recorded for these days">
        The controller counts the hours for which admitted jobs hold quota. Try earlier days, or come back once a job
        has run.
      </Empty>
    );

  const rows = usage.items.filter((row) => row.resource === resource).sort((a, b) => b.hours - a.hours);
  // A cohort counts all that is below it.
  const addsUp = by !== "cohort";
  const series = seriesOf(rows, addsUp);
  const tabs = resources.map((name) => ({
    title: sentence(resourceName(name)),
    href: linkWith({ resource: name }),
    isCurrent: name === resource,
  }));
  const title = `${hoursUnit(resource)} a day`;

  return (
    <div class="stack">
      <Card title={title} aside={<Tabs label="Resource" tabs={tabs} />}>
        <div class="padded">
          <Chart
            label={title}
            resource={resource}
            from={Date.parse(usage.from)}
            days={rows[0]?.dailyHours.length ?? 0}
            series={series}
            isStacked={addsUp}
          />
          <Legend entries={series.map(({ style, name }) => [style, name])} />
        </div>
      </Card>
      <Card
        title={`By ${by}`}
        aside={rows.length > MOST_ROWS && `The largest ${MOST_ROWS}. The CSV has all ${count(rows.length)}.`}
      >
        <Table
          rows={rows.slice(0, MOST_ROWS)}
          columns={[
            { title: sentence(by), style: "lead", cell: (row) => <b>{row.name}</b> },
            { title: "Flavor", cell: (row) => row.flavor },
            { title: `${hoursUnit(resource)} held`, style: "number", cell: (row) => hours(resource, row.hours) },
            { title: "With live pods", style: "number", cell: (row) => hours(resource, row.liveHours) },
            { title: "Admissions", style: "number", cell: (row) => count(row.admissions) },
            { title: "Evictions", style: "number", cell: (row) => count(row.evictions) },
            {
              title: "Mean wait",
              style: "number",
              cell: (row) => (row.admissions ? duration((1000 * row.waitedSeconds) / row.admissions) : "–"),
            },
          ]}
        />
      </Card>
    </div>
  );
}

function DayInput({ name, query }: { name: "from" | "to"; query: Query }): JSX.Element {
  const last = query.to ?? new Date().toISOString().slice(0, 10);

  return (
    <label class="field">
      {sentence(name)}
      <input
        type="date"
        name={name}
        value={name === "to" ? last : (query.from ?? `${last.slice(0, 7)}-01`)}
        onChange={(event) => go(linkWith({ [name]: (event.target as HTMLInputElement).value }))}
      />
    </label>
  );
}

export class UsagePage extends Component<{ query: Query }, { error?: string }> {
  private selection(): Query & { by: string } {
    const { by = "", from, to, namespace } = this.props.query;
    return { by: GROUPINGS.includes(by) ? by : "queue", from, to, namespace };
  }

  /** Through a blob, because a plain link would not carry the token. */
  private async download(): Promise<void> {
    const { result, error } = await ask<string>(withQuery("usage.csv", this.selection()));

    this.setState({ error });
    if (result === undefined) return;

    const href = URL.createObjectURL(new Blob([result], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: `usage-by-${this.selection().by}.csv` }).click();
    URL.revokeObjectURL(href);
  }

  render(): JSX.Element {
    const { query } = this.props;
    const selection = this.selection();
    const tabs = GROUPINGS.map((by) => ({ title: `By ${by}`, href: linkWith({ by }), isCurrent: by === selection.by }));
    const download = (
      <button type="button" class="button" onClick={() => this.download()}>
        <Icon name="download" /> Download CSV
      </button>
    );

    return (
      <Page title="Usage" lead="Quota held over time. Days are in UTC." tools={download}>
        <div class="filters">
          <Tabs label="Grouping" tabs={tabs} />
          <DayInput name="from" query={query} />
          <DayInput name="to" query={query} />
        </div>
        {this.state.error && <Notice tone="bad">{sentence(this.state.error)}</Notice>}
        <Live<Usage>
          view="usage"
          query={selection}
          pace="at leisure"
          show={(usage) => <Report usage={usage} by={selection.by} wanted={query.resource} />}
        />
        <Live<List<Member>>
          view="tree"
          pace="at leisure"
          isOptional={true}
          show={({ items }) => <Budgets members={items} />}
        />
      </Page>
    );
  }
}
