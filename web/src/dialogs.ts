// Which of the app's dialogs are open. Both shortcuts and buttons open them.

import { signal } from "@preact/signals";

import type { Summary } from "./api/types";

export const helpIsOpen = signal(false);
/** What the search dialog covers when it opens. It is `undefined` while the dialog is closed. */
export const searchScope = signal<"everything" | "session" | undefined>(undefined);
/** The transcript on the page, to which a search can be limited. */
export const shownTranscript = signal<Pick<Summary, "id" | "workspace"> | undefined>(undefined);
