// What some tokens cost at the providers' list prices.

import type { JSX } from "preact";

import { formatUsd } from "../format";

const EXPLANATION = "At the providers' list prices. This is not a bill.";

export function ListPrice({ usd, partly }: { usd: number; partly?: boolean }): JSX.Element {
  const title = partly ? `${EXPLANATION} It leaves out models with no known price.` : EXPLANATION;
  return (
    <span class="price" title={title}>
      {formatUsd(usd)}
      {partly && "+"}
    </span>
  );
}
