// A drop-down that filters by one value, or by none.

import type { JSX } from "preact";

export interface Option {
  value: string;
  label: string;
}

interface Props {
  name: string;
  /** The label of the option that turns the filter off. */
  allLabel: string;
  options: Option[];
  value: string;
  onChange: (value: string) => void;
}

export function Select({ name, allLabel, options, value, onChange }: Props): JSX.Element {
  // The chosen value stays on offer even when nothing has it any more.
  const isOffered = !value || options.some((option) => option.value === value);
  return (
    <select
      aria-label={name}
      value={value}
      onChange={({ currentTarget }) => onChange(currentTarget.value)}
    >
      <option value="">{allLabel}</option>
      {[...options, ...(isOffered ? [] : [{ value, label: value }])].map((option) => (
        <option key={option.value} value={option.value}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
