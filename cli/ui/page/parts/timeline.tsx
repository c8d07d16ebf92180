// What runs, what is promised and what is expected, along one axis of time.

import { h, type JSX } from "preact";
import { clockTime, DAY, HOUR, jobName, keyOf, MINUTE, percent } from "../format";
import { workloadLink } from "../route";
import type { Running, Waiting, Workload } from "../types";
import { Card, Legend } from "./basics";

const ROWS_OF_EACH = 12;
const STEPS = [
  5 * MINUTE,
  15 * MINUTE,
  30 * MINUTE,
  HOUR,
  2 * HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
  DAY,
  2 * DAY,
  7 * DAY,
];
const MOST_TICKS = 6;

interface Span {
  workload: Workload;
  style: "running" | "promised" | "expected";
  start: number;
  /** Infinity with no time limit. */
  end: number;
}

function spansOf(running: Running[], waiting: Waiting[], now: number): { spans: Span[]; left: number } {
  const present = running.map((workload): Span => {
    const start = workload.startedAt ? Date.parse(workload.startedAt) : now;
    return { workload, style: "running", start, end: workload.endsAt ? Date.parse(workload.endsAt) : Infinity };
  });
  const coming = waiting
    .map((workload): Span => {
      const start = Date.parse(workload.expectedStart ?? "");
      const end = start + (workload.timeLimitSeconds ?? Infinity) * 1000;
      return { workload, style: workload.promised ? "promised" : "expected", start, end };
    })
    .filter(({ start }) => !Number.isNaN(start))
    .sort((a, b) => a.start - b.start);
  const spans = [...present.slice(0, ROWS_OF_EACH), ...coming.slice(0, ROWS_OF_EACH)];

  return { spans, left: present.length + coming.length - spans.length };
}

/** At round local times. */
function ticksOf(from: number, to: number): number[] {
  const rough = (to - from) / MOST_TICKS;
  const step = STEPS.find((size) => size >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const zone = new Date(from).getTimezoneOffset() * MINUTE;
  const first = Math.ceil((from - zone) / step) * step + zone;

  return Array.from({ length: Math.ceil((to - first) / step) }, (_, index) => first + index * step);
}

function tickLabel(time: number): string {
  const date = new Date(time);

  if (date.getHours() + date.getMinutes() === 0)
    return date.toLocaleDateString(undefined, { month: "short", day: "numeric" });
  return date.toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

function describe({ style, start, end }: Span): string {
  const verb = { running: "Runs from", promised: "Is promised", expected: "Is expected at" }[style];
  return `${verb} ${clockTime(start)}, ${end === Infinity ? "with no time limit" : `until ${clockTime(end)}`}`;
}

export function Timeline({ running, waiting }: { running: Running[]; waiting: Waiting[] }): JSX.Element | null {
  const now = Date.now();
  const { spans, left } = spansOf(running, waiting, now);
  if (!spans.length) return null;

  const ahead = 1.05 * Math.max(30 * MINUTE, ...spans.map(({ start, end }) => (end === Infinity ? start : end) - now));
  const behind = Math.min(ahead / 2, Math.max(ahead / 12, ...spans.map(({ start }) => now - start)));
  const at = (time: number) => percent(time - now + behind, behind + ahead);
  const ticks = ticksOf(now - behind, now + ahead * 0.95).filter((tick) => Math.abs(tick - now) > ahead / 10);
  const legend = (
    <Legend
      entries={[
        ["running", "Running"],
        ["promised", "Promised"],
        ["expected", "Forecast"],
      ]}
    />
  );

  return (
    <Card title="Timeline" aside={legend}>
      <div class="timeline">
        <div class="axis" aria-hidden="true">
          {ticks.map((tick) => (
            <span style={{ left: at(tick) }}>{tickLabel(tick)}</span>
          ))}
          <span class="now" style={{ left: at(now) }}>
            Now
          </span>
        </div>
        {spans.map((span) => (
          <div class="lane" key={keyOf(span.workload)}>
            <a href={workloadLink(span.workload)}>{jobName(span.workload)}</a>
            <div role="img" aria-label={describe(span)} title={describe(span)}>
              <i
                class={`${span.style} ${span.end === Infinity ? "endless" : ""}`}
                style={{ left: at(span.start), right: `calc(100% - ${at(span.end)})` }}
              />
            </div>
          </div>
        ))}
      </div>
      <p class="footnote">
        As if each job took its whole time limit, and no other arrived.{left > 0 && " The tables below have more."}
      </p>
    </Card>
  );
}
