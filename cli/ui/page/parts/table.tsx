import { type ComponentChildren, h, type JSX } from "preact";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** At phone width a row becomes a block, which all but a "number" span. A "long" one keeps its title. */
  style?: "lead" | "wide" | "long" | "number";
}

interface Props<Row> {
  columns: (Column<Row> | false)[];
  rows: Row[];
  keyOf?: (row: Row) => string;
}

export function Table<Row>({ columns, rows, keyOf }: Props<Row>): JSX.Element {
  const shown = columns.filter((column): column is Column<Row> => column !== false);

  return (
    <table>
      <thead>
        <tr>
          {shown.map(({ title, style }) => (
            <th scope="col" class={style}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf?.(row)}>
            {shown.map(({ title, cell, style }) => (
              <td class={style} data-title={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
