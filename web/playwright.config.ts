import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  // Long enough that only a hang reaches them.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  workers: 1,
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 800 },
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
});
