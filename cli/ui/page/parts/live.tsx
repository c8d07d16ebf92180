import { Component, type ComponentChildren, h, type JSX } from "preact";
import { type Query, type Reply, withQuery } from "../api";
import { connection } from "../connection";
import { AT_LEISURE, AT_ONCE, startFeed } from "../feed";
import { sentence } from "../format";
import { Empty, Notice } from "./basics";

interface Props<Result> {
  view: string;
  query?: Query;
  /** "twice" also asks, less often, for a thorough result: one with forecasts and remedies. */
  pace?: "at once" | "at leisure" | "twice";
  /** For an extra, which the page can do without. */
  isOptional?: boolean;
  show: (result: Result, thorough?: Result) => ComponentChildren;
}

interface State<Result> {
  reply?: Reply<Result>;
  thorough?: Reply<Result>;
}

export function Failure({ error = "" }: { error?: string }): JSX.Element {
  const isDenied = /permission denied|forbidden|you may not/i.test(error);

  return (
    <Empty icon={isDenied ? "lock" : "search"} title={isDenied ? "You may not see this" : "This cannot be shown"}>
      {sentence(error)}
    </Empty>
  );
}

export function Notes({ notes = [] }: { notes?: string[] }): JSX.Element {
  return (
    <div class="stack">
      {notes.map((note) => (
        <Notice tone="info">{sentence(note.replace(/^Warning: /, ""))}</Notice>
      ))}
    </div>
  );
}

/** Shows a view of the plugin, and shows it again whenever it changes. */
export class Live<Result> extends Component<Props<Result>, State<Result>> {
  private path = "";
  private stops: (() => void)[] = [];

  componentDidMount(): void {
    this.componentDidUpdate();
  }

  componentDidUpdate(): void {
    const { view, query = {}, pace = "at once" } = this.props;
    const path = withQuery(view, query);

    if (path === this.path) return;
    this.componentWillUnmount();
    this.path = path;
    this.setState({ reply: undefined, thorough: undefined });

    const stop = startFeed<Result>(path, pace === "at leisure" ? AT_LEISURE : AT_ONCE, (reply) => {
      this.setState({ reply });
      // Only now, so that the two do not compete for the first sight of the page.
      if (pace === "twice" && this.stops.length === 1)
        this.stops.push(
          startFeed<Result>(withQuery(view, { ...query, thorough: "1" }), AT_LEISURE, (thorough) =>
            this.setState({ thorough }),
          ),
        );
    });
    this.stops = [stop];
  }

  componentWillUnmount(): void {
    for (const stop of this.stops) stop();
  }

  render(): JSX.Element {
    const { view, query = {}, show, isOptional } = this.props;
    const { reply, thorough }: State<Result> = this.path === withQuery(view, query) ? this.state : {};

    if (reply?.result === undefined && isOptional) return <div class="stack" aria-busy={!reply} />;
    if (!reply) return <div class="skeleton" aria-busy={connection.state === "live"} />;
    if (reply.result === undefined) return <Failure error={reply.error} />;
    return (
      <div class="stack">
        <Notes notes={thorough?.error ? [thorough.error] : reply.notes} />
        {show(reply.result, thorough?.result)}
      </div>
    );
  }
}
