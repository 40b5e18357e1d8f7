// Playwright's `test`, extended with machines that are cleaned up afterwards.

import { rmSync } from "node:fs";

import { test as base, expect } from "@playwright/test";

import { Machine } from "./machine";

export const test = base.extend<{ machine: Machine; otherMachine: Machine }>({
  // A test that uses `machine` also fails on any uncaught error or security policy violation.
  machine: async ({ context }, use) => {
    const browserErrors: string[] = [];
    context.on("weberror", (event) => browserErrors.push(event.error().message));
    context.on("console", (message) => {
      const isViolation = /Content.Security.Policy|Trusted/.test(message.text());
      if (isViolation) browserErrors.push(message.text());
    });
    await withMachine(use);
    expect(browserErrors).toEqual([]);
  },
  // Playwright requires a fixture's first parameter to be a destructuring pattern.
  // eslint-disable-next-line no-empty-pattern
  otherMachine: ({}, use) => withMachine(use),
});

async function withMachine(use: (machine: Machine) => Promise<void>) {
  const machine = new Machine();
  await use(machine);
  await machine.stop();
  rmSync(machine.home, { recursive: true });
}
