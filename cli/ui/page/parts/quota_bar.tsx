import { h, type JSX } from "preact";
import { amount, percent, resourceName, sentence } from "../format";
import type { Member, Quota } from "../types";
import { Legend } from "./basics";

export function Meter({ parts, whole }: { parts: [style: string, size: number][]; whole: number }): JSX.Element {
  return (
    <div class="meter">
      {parts.map(([style, size]) => size > 0 && <i class={style} style={{ width: percent(size, whole) }} />)}
    </div>
  );
}

export function QuotaLegend(): JSX.Element {
  return (
    <Legend
      entries={[
        ["own", "Used"],
        ["borrowed", "Borrowed"],
        ["lent", "Lent"],
        ["idle", "Idle"],
      ]}
    />
  );
}

/** The track is the nominal quota, or the usage where that is more. */
export function QuotaBar({ quota, member }: { quota: Quota; member: Member }): JSX.Element {
  const { name, flavor, nominal, used } = quota;
  const isKnown = used !== null && nominal !== null && member.source !== "partial";
  const beyond = isKnown ? Math.max(quota.borrowed ?? 0, used - nominal) : 0;
  const lent = quota.lent ?? 0;
  const parts: [string, number][] = [
    ["own", (used ?? 0) - beyond],
    [member.parent ? "borrowed" : "over", beyond],
    ["lent", lent],
  ];

  return (
    <div class="quota">
      <span class="what" title={`${name} in ${flavor}`}>
        {sentence(resourceName(name))} <small>{flavor}</small>
      </span>
      <span class="figures">
        <b>{`${member.source === "partial" && used !== null ? "≥" : ""}${amount(name, used)}`}</b>
        {` / ${amount(name, nominal)}`}
      </span>
      <Meter parts={isKnown ? parts : []} whole={Math.max(nominal ?? 0, (used ?? 0) + lent)} />
      {beyond > 0 && <em class="warn">{`${member.parent ? "borrows" : "over by"} ${amount(name, beyond)}`}</em>}
      {lent > 0 && <em class="lend">lends {amount(name, lent)}</em>}
    </div>
  );
}
