// Browser tests of what the dashboard says when the service can give only part of what there is.

import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";

import { expect } from "@playwright/test";

import { signInWithToken, test } from "./fixtures";

test("the board, usage and search say that a folder is unreadable", async ({ machine, page }) => {
  // Root reads any file, except from inside a user namespace.
  if (process.getuid?.() === 0) {
    test.skip(spawnSync("unshare", ["--user", "true"]).status !== 0, "needs user namespaces");
    machine.launcher = ["unshare", "--user"];
  }
  machine.transcript().prompt("needle");
  chmodSync(machine.projectFolder, 0o000);
  await machine.start();
  await page.goto(machine.signInLink);
  const warning = "1 file or folder could not be read";
  await expect(page.locator(".banner")).toContainText(warning);
  await page.getByRole("link", { name: "Usage" }).click();
  await expect(page.locator(".banner")).toContainText(warning);
  await expect(page.locator(".notice h2")).toHaveText("The count is incomplete");

  await page.getByRole("button", { name: "Search" }).click();
  await page.getByLabel("Words to find").fill("needle");
  const status = page.getByRole("dialog").getByRole("status");
  await expect(status).toHaveText(`The search is incomplete. ${warning}, so some may be missing.`);

  chmodSync(machine.projectFolder, 0o700);
  await page.getByLabel("Words to find").fill("hay");
  await expect(status).toContainText("Nothing matches");
});

test("an admin is told of a workspace that two nodes claim", async ({
  machine,
  otherMachine,
  thirdMachine,
  page,
}) => {
  const LOGGIA_TOKEN = machine.run("workspace add shop");
  await machine.start("gateway");
  for (const node of [otherMachine, thirdMachine]) {
    await node.start(`serve --join ${machine.url} --workspace shop --all`, { LOGGIA_TOKEN });
    await expect.poll(() => machine.run("workspace list")).toContain(node.url);
  }
  await signInWithToken(page, machine.url, machine.run("token create --role admin"));
  await page.getByRole("link", { name: "Workspaces" }).click();
  for (const text of ["Two nodes claim shop", otherMachine.url, thirdMachine.url]) {
    await expect(page.locator(".banner")).toContainText(text);
  }
});

test("subagents are all counted when they are too many for a summary to list", async ({
  machine,
  otherMachine,
  page,
  request,
}) => {
  // A summary's list is limited in bytes, so long ids reach the limit with fewer files.
  const count = 2200;
  otherMachine.transcript("s").prompt("many errands");
  for (let n = 0; n < count; n++) {
    const agent = String(n).padStart(120, "a");
    otherMachine.transcript("s", `s/subagents/agent-${agent}.jsonl`).prompt("an errand");
  }
  const LOGGIA_TOKEN = machine.run("workspace add shop");
  await machine.start("gateway");
  await otherMachine.start(`serve --join ${machine.url} --workspace shop --all`, { LOGGIA_TOKEN });
  const token = machine.run("token create --role read");
  const readSummary = async () => {
    const headers = { Authorization: `Bearer ${token}` };
    return (await request.get(`${machine.url}/workspaces/shop/transcripts/s`, { headers })).json();
  };
  await expect.poll(async () => (await readSummary()).subagentCount).toBe(count);
  expect((await readSummary()).subagents.length).toBeLessThan(count);

  await signInWithToken(page, machine.url, token);
  await expect(page.locator(".session")).toContainText("2,200 subagents");
  await page.getByRole("link", { name: "many errands" }).click();
  await expect(page.getByRole("heading", { name: "Subagents 2200" })).toBeVisible();
  await expect(page.getByRole("link", { name: "an errand" }).first()).toBeVisible();
  await expect(page.getByText("The newest 1,000 subagents are listed.")).toBeVisible();
});
