// The pieces that every page is made of.

import { type ComponentChildren, h, type JSX } from "preact";
import { clockTime, fromNow, jobName, words } from "../format";
import { link, workloadLink } from "../route";
import type { Workload } from "../types";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "warn" | "bad" | "lend" | "info" | "plain";

interface Parent {
  children?: ComponentChildren;
}

interface PageProps extends Parent {
  title: string;
  lead?: ComponentChildren;
  above?: ComponentChildren;
  tools?: ComponentChildren;
}

export function Page({ title, lead, above, tools, children }: PageProps): JSX.Element {
  document.title = `${title} · cohortd`;
  return (
    <div class="page">
      <div class="heading">
        <div>
          {above && <div class="crumbs">{above}</div>}
          <h1>{title}</h1>
          {lead && <p class="lead">{lead}</p>}
        </div>
        {tools && <div class="tools">{tools}</div>}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside && <div class="aside">{aside}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      <p>{children}</p>
    </div>
  );
}

export function Notice({ tone, title, children }: Parent & { tone: Tone; title?: string }): JSX.Element {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone === "info" ? "info" : "alert"} />
      <p>
        {title && <strong>{title}</strong>}
        {children}
      </p>
    </div>
  );
}

export function Stat({
  label,
  value,
  detail,
}: {
  label: string;
  value: string;
  detail?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="stat">
      <span class="label">{label}</span>
      <strong>{value}</strong>
      <div class="detail">{detail}</div>
    </div>
  );
}

const TONES: [Tone, RegExp][] = [
  ["good", /^(OK|Admitted|Admissible|Active|Fits|fits|admit|create|mends)$/],
  ["lend", /^Lending$/],
  ["warn", /^(Borrowing|Stopped|Suspended|Waiting.*|Preempted|QuotaReserved|wait|preempt|unknown)$/],
  ["info", /^(Promised|update|figures)$/],
  ["plain", /^(Unknown|PendingEvaluation|Finished|Deactivated|Created|keep|skip|leave)$/],
];

/** Any state or reason. One that is not known to be harmless is shown as a fault. */
export function Chip({ text }: { text: string }): JSX.Element {
  const tone = TONES.find(([, pattern]) => pattern.test(text))?.[0] ?? "bad";
  return <span class={`chip ${tone}`}>{words(text)}</span>;
}

export function When({ time }: { time: string }): JSX.Element {
  return (
    <time dateTime={time} title={clockTime(Date.parse(time))}>
      {fromNow(Date.parse(time))}
    </time>
  );
}

export function JobLink({ workload }: { workload: Workload }): JSX.Element {
  const name = jobName(workload);

  return (
    <div class="job">
      {workload.deleted ? <strong>{name}</strong> : <a href={workloadLink(workload)}>{name}</a>}
      <small>
        {workload.namespace} · {workload.deleted ? "deleted" : (workload.ownerKind ?? "Workload")}
      </small>
    </div>
  );
}

export function QueueLink({ name }: { name?: string }): JSX.Element {
  return name ? <a href={link(["queues", name])}>{name}</a> : <span class="muted">none</span>;
}

export function Legend({ entries }: { entries: [style: string, label: string][] }): JSX.Element {
  return (
    <ul class="legend">
      {entries.map(([style, label]) => (
        <li>
          <i class={`swatch ${style}`} />
          {label}
        </li>
      ))}
    </ul>
  );
}

export function Tabs({
  label,
  tabs,
}: {
  label: string;
  tabs: { title: string; href: string; isCurrent: boolean }[];
}): JSX.Element {
  return (
    <ul class="tabs" aria-label={label}>
      {tabs.map(({ title, href, isCurrent }) => (
        <li>
          <a href={href} aria-current={isCurrent ? "true" : undefined}>
            {title}
          </a>
        </li>
      ))}
    </ul>
  );
}
