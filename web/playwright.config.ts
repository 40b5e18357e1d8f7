import { defineConfig } from "@playwright/test";

const chromium = {
  name: "chromium",
  use: {
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
      // The browser can look up no name, so it reaches only the tests' own loopback servers.
      args: [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 127.0.0.2",
        "--no-proxy-server",
        "--disable-quic",
      ],
    },
  },
};

// Playwright drives an unpatched Firefox through WebDriver BiDi. It is pinned at 1.64, because later
// versions send a command that Firefox ESR 153 does not know.
const firefox = {
  name: "firefox",
  testMatch: /(transcript|place|truthful)\.spec\.ts/,
  use: {
    browserName: "firefox" as const,
    channel: "moz-firefox",
    launchOptions: {
      executablePath: process.env.FIREFOX,
      firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
    },
  },
};

export default defineConfig({
  testDir: "tests",
  // Long enough that only a hang reaches them.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  workers: 1,
  reporter: "list",
  use: { viewport: { width: 1280, height: 800 } },
  projects: [process.env.FIREFOX ? firefox : chromium],
});
