// Which of the app's dialogs are open. Both shortcuts and buttons in the top bar open them.

import { signal } from "@preact/signals";

export const helpIsOpen = signal(false);
export const searchIsOpen = signal(false);
