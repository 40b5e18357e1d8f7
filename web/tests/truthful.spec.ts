// Browser tests of lists and views that must never hide a session or look healthier than they are.

import { expect, type Page } from "@playwright/test";
import { appendFileSync, utimesSync } from "node:fs";

import { signInWithToken, test } from "./fixtures";
import type { Machine } from "./machine";

const HOUR_MS = 3_600_000;
const titles = (page: Page) => page.locator(".session .title");

function oldSession(machine: Machine, title: string, hoursAgo: number, cwd?: string) {
  const transcript = machine.transcript();
  transcript.time = new Date(Date.now() - hoursAgo * HOUR_MS);
  transcript.cwd = cwd ?? transcript.cwd;
  utimesSync(transcript.prompt(title).path, transcript.time, transcript.time);
  return transcript;
}

/** Makes the next request that matches fail, as a proxy in trouble would. */
function failOnce(page: Page, url: RegExp) {
  return page.route(url, (route) => route.fulfill({ status: 502 }), { times: 1 });
}

test("filters and counts cover sessions that are too old for the list", async ({
  machine,
  page,
}) => {
  for (let n = 0; n < 1500; n++)
    oldSession(machine, `routine ${n} ${n < 1250 ? "" : "dusty"}`, 100 + n);
  oldSession(machine, "the ancient one", 5000, "/home/dev/attic");
  machine.run("workspace add all --cwd /home/dev");
  machine.run("workspace add attic --cwd /home/dev/attic");
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.getByRole("heading", { name: "Ended 1,501" })).toBeVisible();
  const filter = page.getByLabel("Filter sessions");
  await filter.fill("ancient");
  await filter.press("Escape");
  await expect(titles(page)).toHaveText(["the ancient one"]);
  await expect(filter).toHaveValue("ancient");
  await filter.fill("");
  for (const name of ["project", "workspace"]) {
    await page.getByLabel(name).selectOption({ label: "attic" });
    await expect(titles(page)).toHaveText(["the ancient one"]);
    await page.getByLabel(name).selectOption("");
  }
  await filter.fill("routine");
  await expect(page.getByRole("heading", { name: "Ended 1,500" })).toBeVisible();

  // These are all older than the live list, and more than one page.
  await filter.fill("dusty");
  for (let shown = 50; shown < 250; shown += 50) {
    await expect(titles(page)).toHaveCount(shown);
    await page.getByRole("button", { name: "Show more" }).click();
  }
  const oldRow = page.getByRole("link", { name: "routine 1480 dusty" });
  await oldRow.click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("routine 1480 dusty");
  await page.goBack();
  await expect(oldRow).toBeInViewport();

  await page.getByRole("link", { name: "Workspaces" }).click();
  await expect(page.locator("td[data-label=Sessions]")).toHaveText(["1,501", "1"]);
});

test("a request that fails while the stream stays up is reported and tried again", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s").prompt("one");
  await machine.start();
  const list = /\/transcripts\?/;
  await page.route(list, (route) => route.fulfill({ status: 502 }));
  await page.goto(machine.signInLink);
  await expect(page.locator(".banner")).toContainText("Cannot list the sessions");
  await expect(page.getByText("No sessions yet")).toHaveCount(0);
  await page.unroute(list);
  await titles(page).click();
  await expect(page.locator(".entry")).toHaveCount(1);

  for (const view of ["t/s", "wall"]) {
    await page.goto(`${machine.url}/#/${view}`);
    await expect(page.locator(".entry").first()).toBeVisible();
    await failOnce(page, /\/lines\?since/);
    transcript.answer(`last reply in ${view}`);
    await expect(page.locator(".entry").last()).toContainText(`last reply in ${view}`);
  }
  await machine.stop();
  await expect(page.locator(".tile.in-doubt > header .state")).toHaveText("unknown");
  await expect(page).toHaveTitle("(?) loggia");
});

test("the wall prefers a working session to dead ones, and says what it leaves out", async ({
  machine,
  page,
}) => {
  for (let n = 0; n < 9; n++) oldSession(machine, `dead ${n}`, 1);
  machine.transcript().prompt("alive");
  await machine.start();
  await page.goto(`${machine.signInLink}/wall`);
  await expect(page.locator(".tile.stuck")).toHaveCount(8);
  await expect(page.locator(".tile.working h2")).toHaveText("alive");
  await expect(page.getByText("9 of 10")).toBeVisible();
  await page.getByLabel("Filter sessions").fill("zzz");
  await expect(page.locator(".notice h2")).toHaveText("No live session matches");
});

test("a pushed feed drops a deleted transcript, and new workspaces appear", async ({
  machine,
  otherMachine,
  page,
}) => {
  const LOGGIA_TOKEN = machine.run("workspace add shop --push");
  await machine.start("gateway");
  for (const id of ["leak", "fine"]) {
    otherMachine.transcript(id).prompt(`text of ${id}`);
    otherMachine.run(`push --join ${machine.url} --workspace shop --all`, { LOGGIA_TOKEN });
  }
  const token = machine.run("token create --role admin");
  await signInWithToken(page, `${machine.url}/#/w/shop`, token);
  await expect(page.locator(".entry")).toHaveCount(2);
  await expect(page.getByRole("complementary")).toContainText("do not push their memories");
  const headers = { Authorization: `Bearer ${token}` };
  await fetch(`${machine.url}/workspaces/shop/transcripts/leak`, { method: "DELETE", headers });
  await expect(page.locator(".entry")).toHaveText([/text of fine/]);

  await page.getByRole("link", { name: "Workspaces" }).click();
  await expect(page.locator("td[data-label=Sessions]")).toHaveText(["1"]);
  const later = machine.run("workspace add zoo --push");
  otherMachine.run(`push --join ${machine.url} --workspace zoo --all`, { LOGGIA_TOKEN: later });
  await expect(page.locator("td[data-label=Sessions]")).toHaveText(["1", "2"]);
});

test("large numbers keep their digits", async ({ machine, page }) => {
  const digits = "12345678901234567891";
  const transcript = machine.transcript("s").prompt("go").spend("home-made", 999_960);
  const call = {
    content: [{ type: "tool_use", id: "c", name: "Lookup", input: { order: 7777777 } }],
  };
  appendFileSync(transcript.path, transcript.record("assistant", call).replace("7777777", digits));
  transcript.prompt("and on");
  await machine.start();
  for (const link of [`${machine.signInLink}/t/s?n=2`, `${machine.url}/#/t/s?view=raw`]) {
    await page.goto(link);
    await expect(page.locator(".call", { hasText: `"order":` }).first()).toContainText(digits);
  }
  await page.getByRole("link", { name: "Usage" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("1M tokens");
  await expect(page.locator("td[data-label=Input]")).toHaveText("999,960");
});

test("a subagent is offered only if it has a transcript", async ({ machine, page }) => {
  const transcript = machine.transcript("s").prompt("go");
  for (const agentId of ["gone", "kept"])
    transcript.recordedCall("Agent", { description: agentId }, { agentId });
  machine.transcript("s", "s/subagents/agent-kept.jsonl").prompt("an errand");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  await expect(page.locator(".entry", { hasText: "Open subagent" })).toHaveText([/kept/]);
});

test("a phone shows the entries, the end of a long question, and what each cell is", async ({
  machine,
  page,
}) => {
  const question = `${"Some background. ".repeat(40)}So shall I drop it?`;
  machine
    .transcript("s")
    .prompt("go")
    .spend("home-made", 5)
    .prompt("more")
    .call("AskUserQuestion", { questions: [{ question }] });
  await machine.start();
  await page.setViewportSize({ width: 375, height: 667 });
  await page.goto(`${machine.signInLink}/t/s`);
  await expect(page.locator(".request legend")).toHaveText(question);
  expect((await page.locator(".log").boundingBox())?.height).toBeGreaterThan(450);
  await page.getByRole("button", { name: "Details" }).click();
  await expect(page.locator(".menu summary")).toBeVisible();
  await page.getByRole("link", { name: "Outline" }).click();
  await expect(page.getByRole("heading", { name: "Prompts 2" })).toBeVisible();

  await page.getByRole("link", { name: "Wall" }).click();
  await expect(page.locator("p.reason")).toHaveText(/^….*So shall I drop it\?$/);
  await page.goto(`${machine.url}/#/usage`);
  const label = await page
    .locator("td")
    .nth(1)
    .evaluate((cell) => getComputedStyle(cell, "::before").content);
  expect(label).toMatch(/"Input"|attr\(data-label\)/);
});
