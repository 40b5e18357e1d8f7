// Playwright's `test`, extended with machines that are cleaned up afterwards, and a way to sign in.

import { rmSync } from "node:fs";

import { test as base, expect, type Page } from "@playwright/test";

import { Machine } from "./machine";

interface Machines {
  machine: Machine;
  otherMachine: Machine;
  thirdMachine: Machine;
}

export const test = base.extend<Machines>({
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
  // eslint-disable-next-line no-empty-pattern
  thirdMachine: ({}, use) => withMachine(use),
});

async function withMachine(use: (machine: Machine) => Promise<void>) {
  const machine = new Machine();
  await use(machine);
  await machine.stop();
  rmSync(machine.home, { recursive: true });
}

export async function signInWithToken(page: Page, url: string, token: string) {
  await page.goto(url);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}
