// Figures and times as people read them.

import type { Amounts, Workload } from "./types";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const brief = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function count(value: number): string {
  return plain.format(value);
}

export function isBytes(resource: string): boolean {
  return /(memory|storage)$|^hugepages-/.test(resource);
}

function bytes(value: number): string {
  const scale = Math.min(6, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return brief.format(value / 1024 ** scale) + ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][scale];
}

export function amount(resource: string, value: number | null): string {
  if (value === null) return "?";
  if (isBytes(resource)) return bytes(value);
  return count(resource === "cpu" ? value / 1000 : value);
}

/** Usage counts CPU in cores, and memory in bytes, which are shown as Gi. */
export function hours(resource: string, value: number): string {
  const shown = isBytes(resource) ? value / 2 ** 30 : value;
  if (shown >= 100_000) return compact.format(shown);
  return (shown < 1 ? plain : brief).format(shown);
}

export function hoursUnit(resource: string): string {
  return `${isBytes(resource) ? "Gi" : resourceName(resource)}-hours`;
}

export function resourceName(resource: string): string {
  if (resource === "nvidia.com/gpu") return "GPU";
  return resource === "cpu" ? "CPU" : resource;
}

/** Accelerators, which are what people wait for; then CPU and memory. */
export function byImportance(a: string, b: string): number {
  const rank = (name: string) => [/\/gpu$/, /^cpu$/, /^memory$/, /.*/].findIndex((pattern) => pattern.test(name));
  return rank(a) - rank(b) || a.localeCompare(b);
}

export function resourcesOf(names: string[]): string[] {
  return [...new Set(names)].sort(byImportance);
}

export function amounts(values: Amounts): string {
  const asked = resourcesOf(Object.keys(values)).filter((name) => values[name]);
  return asked.map((name) => `${amount(name, values[name] ?? 0)}\u00a0${resourceName(name)}`).join(" · ");
}

/** Its two largest units, as the plugin's tables have it. */
export function duration(milliseconds: number): string {
  const units = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: 1000 });
  const first = units.findIndex(([, size]) => milliseconds >= size);
  let left = milliseconds;
  const parts = units.slice(first, first + 2).map(([name, size]) => {
    const whole = Math.floor(left / size);
    left -= whole * size;
    return whole ? `${whole}${name}` : "";
  });
  return first < 0 ? "0s" : parts.join("\u00a0").trim();
}

export function clockTime(time: number): string {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  const day: Intl.DateTimeFormatOptions = isToday ? {} : { month: "short", day: "numeric" };
  return new Date(time).toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

export function fromNow(time: number): string {
  const ahead = time - Date.now();
  if (Math.abs(ahead) < 5000) return "now";
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
}

export function utcDay(time: number): string {
  return new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
}

export function jobName(workload: Pick<Workload, "name" | "ownerName">): string {
  return workload.ownerName ?? workload.name;
}

export function keyOf(workload: Workload): string {
  return `${workload.namespace}/${workload.name}`;
}

/** "WaitingForQuota" as "Waiting for quota". */
export function words(reason: string): string {
  return sentence(reason.replace(/([a-z])([A-Z])(?=[a-z])/g, (_, end, start) => `${end} ${start.toLowerCase()}`));
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? Math.min(100, Math.max(0, (100 * part) / whole)) : 0}%`;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
