import { Component, h, type JSX } from "preact";
import { ask, withQuery } from "../api";
import { jobName } from "../format";
import { go, objectLink } from "../route";
import type { List, Named } from "../types";
import { Icon } from "./icon";

const TYPING_PAUSE = 120;

interface State {
  text: string;
  found?: Named[];
  error?: string;
  chosen: number;
}

function isTyping(target: EventTarget | null): boolean {
  return target instanceof HTMLElement && target.matches("input, textarea, select");
}

export class Search extends Component<object, State> {
  state: State = { text: "", chosen: 0 };
  private timer = 0;

  componentDidMount(): void {
    addEventListener("keydown", (event) => {
      if (event.key === "/" && !isTyping(event.target)) {
        event.preventDefault();
        document.getElementById("search")?.focus();
      }
    });
  }

  private type(text: string): void {
    clearTimeout(this.timer);
    this.setState(text.trim() ? { text } : { text, found: undefined });
    if (text.trim()) this.timer = setTimeout(() => this.find(text), TYPING_PAUSE);
  }

  private async find(text: string): Promise<void> {
    const { result, error } = await ask<List<Named>>(withQuery("search", { text: text.trim() }));
    if (text === this.state.text) this.setState({ found: result?.items ?? [], error, chosen: 0 });
  }

  private open(match?: Named): void {
    if (!match) return;
    this.type("");
    go(objectLink(match));
  }

  private press(event: KeyboardEvent): void {
    const { found = [], chosen } = this.state;
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];

    if (event.key === "Enter") this.open(found[chosen]);
    if (event.key === "Escape") this.type("");
    if (step !== undefined && found.length) {
      event.preventDefault();
      this.setState({ chosen: (chosen + step) % found.length });
    }
  }

  render(): JSX.Element {
    const { text, found, error, chosen } = this.state;

    return (
      <div class="search">
        <Icon name="search" />
        <input
          id="search"
          type="text"
          role="combobox"
          aria-label="Search"
          aria-expanded={found ? "true" : "false"}
          aria-controls="matches"
          aria-activedescendant={found?.length ? `match-${chosen}` : undefined}
          autocomplete="off"
          placeholder="Find a job, queue or namespace"
          value={text}
          onInput={(event) => this.type((event.target as HTMLInputElement).value)}
          onKeyDown={(event) => this.press(event)}
        />
        <kbd>/</kbd>
        <div id="matches" role="listbox" hidden={!found} tabIndex={-1}>
          {found?.map((match, index) => (
            <div
              id={`match-${index}`}
              role="option"
              tabIndex={-1}
              aria-selected={index === chosen ? "true" : "false"}
              onMouseDown={() => this.open(match)}
            >
              <strong>{jobName(match)}</strong>
              <small>{[match.namespace, match.ownerKind ?? match.kind].filter(Boolean).join(" · ")}</small>
            </div>
          ))}
          {found?.length === 0 && <p>{error ?? `Nothing that you may read is called “${text.trim()}”.`}</p>}
        </div>
      </div>
    );
  }
}
