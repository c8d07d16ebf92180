// Requests to the plugin.

export type Query = Record<string, string | undefined>;

export interface Reply<Result> {
  /** 0 if the plugin did not answer. */
  status: number;
  result?: Result;
  error?: string;
  notes?: string[];
}

const TOKEN = "token";

/**
 * Moves the token out of the address, so that a link can be shared. It is not kept in a cookie, which the browser
 * would send to every other port of loopback.
 */
export function takeToken(): void {
  const token = new URLSearchParams(location.search).get(TOKEN);
  if (token) {
    localStorage.setItem(TOKEN, token);
    history.replaceState(null, "", location.pathname + location.hash);
  }
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function request<Body>(path: string, init: RequestInit = {}): Promise<Body & Reply<unknown>> {
  try {
    const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
    const response = await fetch(`api/${path}`, { ...init, headers });
    const isJson = response.headers.get("Content-Type") === "application/json";
    return { ...(isJson ? await response.json() : { error: await response.text() }), status: response.status };
  } catch {
    return { status: 0, error: "The plugin does not answer" } as Body & Reply<unknown>;
  }
}

export function ask<Result>(path: string, init?: RequestInit): Promise<Reply<Result>> {
  return request<Reply<Result>>(path, init);
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
