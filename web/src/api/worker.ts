// The shared worker's entry point: serves each tab that connects.

import { serveTab } from "./changeStreams";

addEventListener("connect", (event) => (event as MessageEvent).ports.forEach(serveTab));
