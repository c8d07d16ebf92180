// All that a page shows is named in the address, so every view has a link.

import { type Query, withQuery } from "./api";
import type { Named, Workload } from "./types";

export interface Route {
  path: string[];
  query: Query;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(path: string[], query: Query = {}): string {
  return withQuery(`#/${path.map(encodeURIComponent).join("/")}`, query);
}

/** The present page, with some of its settings changed. */
export function linkWith(changes: Query): string {
  const { path, query } = currentRoute();
  return link(path, { ...query, ...changes });
}

export function go(to: string): void {
  location.hash = to;
}

export function workloadLink(workload: Pick<Workload, "namespace" | "name">): string {
  return link(["jobs", workload.namespace, "workload", workload.name]);
}

export function objectLink({ kind, name, namespace = "", clusterQueue }: Named): string {
  switch (kind) {
    case "Cohort":
      return link(["cohorts", name]);
    case "ClusterQueue":
      return link(["queues", name]);
    case "LocalQueue":
      return link(clusterQueue ? ["queues", clusterQueue] : ["jobs"], { namespace });
    case "Namespace":
      return link(["jobs"], { namespace: name });
    case "Workload":
      return workloadLink({ namespace, name });
    default:
      return link(["racks"]);
  }
}
