// The current time as a signal, so that elapsed times on the page update every second.

import { signal } from "@preact/signals";

export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);
