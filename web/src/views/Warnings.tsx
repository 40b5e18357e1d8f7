// Shows the warnings that concern no one page.

import type { JSX } from "preact";

import { setWarning, warnings } from "../warnings";

export function Warnings(): JSX.Element {
  const shown = Object.entries(warnings.value);
  return (
    <>
      {shown.map(([subject, text]) => (
        <p key={subject} class="banner bad app-warning" role="alert">
          <span>{text}</span>
          <button onClick={() => setWarning(subject, "")}>Close</button>
        </p>
      ))}
    </>
  );
}
