// Hours by day: stacked where the series add up, and as lines where they do not.

import { h, type JSX } from "preact";
import { DAY, hours, isBytes, percent, sum, utcDay } from "../format";

export interface Series {
  name: string;
  style: string;
  /** It may end before the chart does. */
  values: number[];
}

interface Props {
  label: string;
  resource: string;
  from: number;
  days: number;
  series: Series[];
  isStacked?: boolean;
}

const GRID = [1, 0.5, 0];

/** The next figure whose half is also round. */
function roundUp(value: number, unit: number): number {
  const scale = unit * 10 ** Math.floor(Math.log10(Math.max(value / unit, 0.002)));
  return ([1, 2, 3, 4, 6, 8].find((digit) => digit * scale >= value) ?? 10) * scale;
}

function Lines({ series, days, top }: { series: Series[]; days: number; top: number }): JSX.Element {
  // The first point is doubled, so that a single day shows as a dot.
  const points = (values: number[]) => values.map((value, day) => `${day + 0.5},${1 - value / top}`);

  return (
    <svg viewBox={`0 0 ${days} 1`} preserveAspectRatio="none" aria-hidden="true">
      {series.map(({ style, values }) => (
        <polyline class={style} points={[...points(values.slice(0, 1)), ...points(values)].join(" ")} />
      ))}
    </svg>
  );
}

export function Chart({ label, resource, from, days, series, isStacked }: Props): JSX.Element {
  const byDay = Array.from({ length: days }, (_, day) => series.map(({ values }) => values[day] ?? 0));
  const peak = Math.max(...byDay.map((values) => (isStacked ? sum(values) : Math.max(...values))));
  const top = roundUp(peak, isBytes(resource) ? 2 ** 30 : 1);
  const dates = [...new Set([0, Math.floor((days - 1) / 2), days - 1])].map((day) => utcDay(from + day * DAY));
  const tip = (values: number[], day: number) => [
    utcDay(from + day * DAY),
    ...series.flatMap(({ name }, index) => (values[index] ? `${name}: ${hours(resource, values[index])}` : [])),
  ];

  return (
    <div class="chart" role="img" aria-label={label}>
      <div class="scale">
        {GRID.map((share) => (
          <span>{hours(resource, share * top)}</span>
        ))}
      </div>
      <div class="plot">
        {!isStacked && <Lines series={series} days={days} top={top} />}
        {byDay.map((values, day) => (
          <div class="day" title={tip(values, day).join("\n")}>
            {isStacked &&
              series.map(({ style }, index) => (
                <i class={style} style={{ height: percent(values[index] ?? 0, top) }} />
              ))}
          </div>
        ))}
      </div>
      <div class="dates">
        {dates.map((date) => (
          <span>{date}</span>
        ))}
      </div>
    </div>
  );
}
