// A table. On a narrow screen each row becomes a card, in which every cell names its column.

import type { ComponentChildren, JSX } from "preact";

export interface Column<T> {
  name: string;
  render: (item: T, index: number) => ComponentChildren;
  class?: string;
}

interface Props<T> {
  columns: Column<T>[];
  items: T[];
  keyOf: (item: T) => string | number;
}

export function Table<T>({ columns, items, keyOf }: Props<T>): JSX.Element {
  return (
    <table class="grid">
      <thead>
        <tr>
          {columns.map((column) => (
            <th class={column.class}>{column.name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item, index) => (
          <tr key={keyOf(item)} data-row tabIndex={-1}>
            {columns.map((column) => (
              <td class={column.class} data-label={column.name}>
                {column.render(item, index)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
