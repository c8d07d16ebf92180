// Follows the plugin's news: that something has changed, or that the cluster is lost.

import { request, sleep } from "./api";

export interface Cluster {
  server: string;
  namespace: string;
  /** The kinds that this user may not list in full. */
  withheld: string;
  hasTree: boolean;
}

export interface Connection {
  state: "connecting" | "live" | "clusterLost" | "pluginLost" | "refused";
  version?: number;
  cluster?: Cluster;
  trouble?: string;
  lostAt?: number;
}

const RETRY_DELAY = 1000;

export const connection: Connection = { state: "connecting" };

const listeners = new Set<() => void>();

/** Returns what unsubscribes. */
export function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function stateOf(status: number, trouble?: string): Connection["state"] {
  if (status === 401) return "refused";
  if (status !== 200) return "pluginLost";
  return trouble ? "clusterLost" : "live";
}

/** A hidden tab asks for nothing. That costs the plugin nothing, and leaves the browser's few connections free. */
function whenVisible(): Promise<unknown> {
  return new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

export async function follow(): Promise<never> {
  for (;;) {
    const since = connection.version === undefined ? "" : `?since=${connection.version}`;
    const news = await request<Omit<Connection, "state">>(`changes${since}`);
    const state = stateOf(news.status, news.trouble);

    Object.assign(connection, {
      state,
      version: news.version,
      cluster: news.cluster ?? connection.cluster,
      trouble: news.trouble,
      lostAt: state === "live" ? undefined : (connection.lostAt ?? Date.now()),
    });
    for (const listener of [...listeners]) listener();
    if (news.status !== 200) await sleep(RETRY_DELAY);
    while (document.hidden) await whenVisible();
  }
}
