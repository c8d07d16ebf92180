// Keeps one view up to date.

import { ask, type Reply, sleep } from "./api";
import { connection, subscribe } from "./connection";

export interface Pace {
  /** The least pause between two requests, in milliseconds. */
  pause: number;
  /** The pause is also at least this many times as long as the last request took. */
  rest: number;
}

export const AT_ONCE: Pace = { pause: 100, rest: 0 };
export const AT_LEISURE: Pace = { pause: 2000, rest: 3 };

/** The reply is kept through an outage, which the banner tells of. Returns what stops the feed. */
export function startFeed<Result>(path: string, pace: Pace, deliver: (reply: Reply<Result>) => void): () => void {
  const stop = new AbortController();
  let isBusy = false;
  let shown: number | undefined;

  async function catchUp(): Promise<void> {
    if (isBusy) return;
    isBusy = true;
    while (!stop.signal.aborted && connection.state === "live" && shown !== connection.version) {
      const started = performance.now();
      const version = connection.version;
      const reply = await ask<Result>(path, { signal: stop.signal });

      if (![0, 429, 503].includes(reply.status) && !stop.signal.aborted) {
        shown = version;
        deliver(reply);
      }
      await sleep(Math.max(pace.pause, pace.rest * (performance.now() - started)));
    }
    isBusy = false;
  }

  const unsubscribe = subscribe(catchUp);
  void catchUp();
  return () => {
    stop.abort();
    unsubscribe();
  };
}
