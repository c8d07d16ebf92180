// `plan`, for a manifest that is pasted in.

import { Component, h, type JSX } from "preact";
import { ask, type Reply } from "../api";
import { count, sentence } from "../format";
import { Card, Chip, Empty, Notice, Page } from "../parts/basics";
import { Notes } from "../parts/live";
import { Table } from "../parts/table";
import type { Change, List } from "../types";

const MOST_ROWS = 500;
const TOO_LARGE = "the text is larger than 1 MiB. kubectl cohort plan takes larger files";
const EXAMPLE = "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata:\n  name: …";

/** It outlasts the page, so that a look at another loses nothing. */
let draft = "";

function Changes({ items }: List<Change>): JSX.Element {
  const object = ({ name, namespace, kind }: Change) => (
    <div class="job">
      <strong>{name}</strong>
      <small>{[namespace, kind].filter(Boolean).join(" · ")}</small>
    </div>
  );

  if (!items.length)
    return (
      <Empty icon="check" title="Nothing would change">
        The cluster is as these manifests have it.
      </Empty>
    );
  return (
    <Card
      title="What would happen"
      aside={items.length > MOST_ROWS && `The first ${MOST_ROWS} of ${count(items.length)}`}
    >
      <Table
        rows={items.slice(0, MOST_ROWS)}
        columns={[
          { title: "Object", style: "lead", cell: object },
          { title: "Change", cell: (row) => <Chip text={row.change} /> },
          { title: "Detail", style: "wide", cell: (row) => row.detail },
        ]}
      />
    </Card>
  );
}

function Outcome({ status, result, error = "", notes = [] }: Reply<List<Change>>): JSX.Element {
  const problems = notes.map((note) => note.replace(/^<stdin>:(\d+)/, "Line $1").replace(/^<stdin>: /, ""));

  return (
    <div class="stack">
      {!result && <Notice tone="bad">{sentence(status === 413 ? TOO_LARGE : error)}</Notice>}
      <Notes notes={problems} />
      {result && <Changes items={result.items} />}
    </div>
  );
}

export class PlanPage extends Component<object, { reply?: Reply<List<Change>>; isBusy?: boolean }> {
  private async submit(event: Event): Promise<void> {
    const body = draft;

    event.preventDefault();
    this.setState({ isBusy: true });
    const reply = await ask<List<Change>>("plan", { method: "POST", body });
    this.setState({ reply: body === draft ? reply : undefined, isBusy: false });
  }

  private edit(event: Event): void {
    draft = (event.target as HTMLTextAreaElement).value;
    this.setState({ reply: undefined });
  }

  render(): JSX.Element {
    const { reply, isBusy } = this.state;

    return (
      <Page title="Plan" lead="See what applying quotas or jobs would do. Nothing is written to the cluster.">
        <form class="card editor" onSubmit={(event) => this.submit(event)}>
          <textarea
            aria-label="Manifests, as YAML or JSON"
            placeholder={EXAMPLE}
            rows={14}
            spellcheck={false}
            value={draft}
            onInput={(event) => this.edit(event)}
            onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && this.submit(event)}
          />
          <footer>
            <small>YAML or JSON, as for kubectl apply</small>
            <button type="submit" class="button primary" disabled={!draft.trim()}>
              {isBusy ? "Planning…" : "Show the plan"}
            </button>
          </footer>
        </form>
        <div aria-live="polite" aria-busy={isBusy}>
          {reply && <Outcome {...reply} />}
        </div>
      </Page>
    );
  }
}
