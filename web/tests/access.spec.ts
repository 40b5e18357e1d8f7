// Browser tests of named tokens, signing out, and the audit log.

import { expect } from "@playwright/test";

import { signInWithToken, test } from "./fixtures";

test("a token's name is shown as text, and signing out leaves a pasted token valid", async ({
  machine,
  page,
  request,
}) => {
  const name = "<img/src=x>Ada";
  const token = machine.run(`token create --role read --name ${name}`);
  await machine.start("gateway");
  await signInWithToken(page, machine.url, token);
  await expect(page.locator(".user-name")).toHaveText(name);

  const signedOut = page.waitForResponse("**/api/v1/sign-out");
  const methods = page.waitForResponse("**/api/v1/sign-in");
  await page.getByRole("button", { name: "Sign out" }).click();
  expect(await (await signedOut).json()).toEqual({ revoked: false });
  expect(await (await methods).json()).toEqual({ oidc: false, service: "gateway" });
  await expect(page.locator(".sign-in button")).toHaveText(["Sign in"]);
  const headers = { Authorization: `Bearer ${token}` };
  await expect(await request.get(`${machine.url}/api/v1/me`, { headers })).toBeOK();
});

test("a sign-out while the service is down hides all at once, warns, and revokes later", async ({
  machine,
  page,
}) => {
  machine.transcript().prompt("private work");
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.locator(".session")).toHaveCount(1);
  await machine.stop();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.locator(".session")).toHaveCount(0);
  await expect(page.getByRole("alert")).toContainText(/not revoked.*`loggia token revoke \S+`/);

  machine.transcript().prompt("more private work");
  await machine.start();
  await expect(page.locator(".notice h2")).toHaveText("No registered sessions");
  await expect(page.getByRole("alert")).toHaveCount(0);
  expect(machine.run("token list")).toContain("revoked");
});

test("the warning about a token that was not revoked outlasts the page", async ({
  machine,
  page,
}) => {
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.getByRole("link", { name: "Audit" })).toBeVisible();
  await machine.stop();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("alert")).toContainText("not revoked");
  await page.goto("about:blank");
  await machine.start();
  await page.goto(machine.url);
  await expect(page.getByRole("alert")).toContainText("not revoked");
});

test("signing out ends the tokens of both links that the browser opened", async ({
  machine,
  context,
  request,
}) => {
  await machine.start();
  const tokens = [];
  for (const link of [machine.signInLink, machine.run("open --no-browser")]) {
    const tab = await context.newPage();
    await tab.goto(link);
    await expect(tab.getByRole("link", { name: "Audit" })).toBeVisible();
    tokens.push(await tab.evaluate(() => localStorage.getItem("loggia.token")));
  }
  expect(new Set(tokens).size).toBe(2);
  await context.pages().at(-1)?.getByRole("button", { name: "Sign out" }).click();
  for (const token of tokens) {
    const headers = { Authorization: `Bearer ${token}` };
    await expect
      .poll(async () => (await request.get(`${machine.url}/api/v1/me`, { headers })).status())
      .toBe(401);
  }
});

test("advice fits the service and the caller", async ({ machine, otherMachine, page }) => {
  await otherMachine.start("gateway");
  await page.goto(otherMachine.url);
  await expect(page.locator(".sign-in")).toContainText("--data-dir");
  await expect(page.locator(".sign-in")).not.toContainText("loggia open");

  await machine.start();
  await page.goto(`${machine.url}/#/usage`);
  await expect(page.locator(".banner")).toContainText("only registered sessions are counted");
  await page.goto(`${machine.url}/#/t/missing`);
  await page.getByRole("link", { name: "sign in", exact: true }).click();
  await page.getByLabel("Token").fill(machine.signInLink);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: "Audit" })).toBeVisible();
  await expect(page.locator(".notice")).toContainText("Cannot show this transcript");
  await expect(page.locator(".notice a")).toHaveCount(0);
});

test("an admin adds and removes workspaces and tokens", async ({ machine, page, request }) => {
  await machine.start("gateway");
  await signInWithToken(page, machine.url, machine.run("token create --role admin"));
  await page.getByRole("link", { name: "Access" }).click();
  page.on("dialog", (dialog) => dialog.accept());
  const statusWith = async (token: string) => {
    const headers = { Authorization: `Bearer ${token}` };
    return (await request.get(`${machine.url}/workspaces/shop/transcripts`, { headers })).status();
  };
  await page.getByLabel("Kind", { exact: true }).selectOption("pushed");
  await page.getByLabel("Id of the workspace").fill("shop");
  await page.keyboard.press("Enter");
  const workspaceToken = await page.locator(".outcome code").innerText();
  expect(await statusWith(workspaceToken)).toBe(200);
  await page.getByLabel("Id of the workspace").fill("shop");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toContainText("shop");

  await page.getByLabel("Limit to a workspace").selectOption("shop");
  await page.getByLabel("Name of the token").fill("weekly report");
  await page.getByRole("button", { name: "Create token" }).dblclick();
  await expect(page.locator(".outcome code")).toHaveCount(2);
  const readToken = await page.locator(".outcome code").first().innerText();
  await expect(page.getByRole("row", { name: "weekly report" })).toContainText("read: shop");
  expect(await statusWith(readToken)).toBe(200);
  await page.getByRole("button", { name: "Revoke weekly report" }).press("Enter");
  await expect.poll(() => statusWith(readToken)).toBe(401);
  await page.getByRole("button", { name: "Remove shop" }).press("Enter");
  await expect.poll(() => statusWith(workspaceToken)).toBe(401);
});

test("the audit log filters by person and time, and leaves out the viewer's own requests", async ({
  machine,
  page,
  request,
}) => {
  await machine.start("gateway");
  for (const name of ["nightly", "nightly", "weekly"]) {
    const headers = {
      Authorization: `Bearer ${machine.run(`token create --role read --name ${name}`)}`,
    };
    await request.get(`${machine.url}/api/v1/usage`, { headers });
  }
  await signInWithToken(page, `${machine.url}/#/audit`, machine.run("token create --role admin"));
  const rows = page.locator("tbody tr");
  await expect(rows.filter({ hasText: "/api/v1/usage" })).toHaveCount(3);
  await expect(rows.filter({ hasText: "/api/v1/transcripts" })).toHaveCount(0);
  await page.getByLabel("Hide my own requests").uncheck();
  await expect(rows.filter({ hasText: "/api/v1/transcripts" }).first()).toBeVisible();
  await page.getByLabel("person").selectOption("nightly");
  await expect(rows).toHaveText([/nightly/, /nightly/]);
  await page.getByLabel("Before").fill("2020-01-01T00:00");
  await expect(page.locator(".notice h2")).toHaveText("No event matches");
});

test("an idle view makes almost no requests", async ({ machine, page }) => {
  machine.transcript("s").prompt("go").call("Agent", { description: "look" });
  machine.transcript("s", "s/subagents/agent-a.jsonl").prompt("an errand");
  machine.run("workspace add shop --cwd /home/dev/shop");
  await machine.start();
  await page.clock.install();
  await page.goto(machine.signInLink);
  let count = 0;
  page.on("request", () => count++);
  for (const [view, ready] of [
    ["t/s", ".sidebar .state"],
    ["work", ".notice"],
    ["w/shop", ".entry"],
    ["usage", ".notice"],
  ]) {
    await page.goto(`${machine.url}/#/${view}`);
    await expect(page.locator(ready).first()).toBeVisible();
    await page.clock.runFor(5000);
    count = 0;
    for (let second = 0; second < 60; second += 5) await page.clock.runFor(5000);
    expect(count, view).toBeLessThanOrEqual(3);
  }
});

test("a push token cannot sign in, and the audit log gives its name and role", async ({
  machine,
  page,
}) => {
  machine.run("workspace add ci --push");
  const pushToken = machine.run("token create --role push --workspace ci --name nightly");
  await machine.start("gateway");
  await signInWithToken(page, machine.url, pushToken);
  await expect(page.getByRole("alert")).toContainText("only pushes");

  await signInWithToken(page, machine.url, machine.run("token create --role admin"));
  await page.getByRole("link", { name: "Audit" }).click();
  const option = page.getByRole("option", { name: /^nightly \(.*push: ci\)$/ });
  await page.getByLabel("actor").selectOption(await option.getAttribute("value"));
  await expect(page.locator("tbody tr")).toHaveText([/nightly .*push: ci.*GET \/api\/v1\/me.*403/]);
});

test("the audit log names each session that a search gave, and filters by one", async ({
  machine,
  otherMachine,
  page,
  request,
}) => {
  const found = ["one", "two", "three", "four", "five"];
  for (const id of found) otherMachine.transcript(id).prompt(`needle ${id}`);
  otherMachine.transcript("other").prompt("hay");
  const LOGGIA_TOKEN = machine.run("workspace add shop --push");
  await machine.start("gateway");
  otherMachine.run(`push --join ${machine.url} --workspace shop --all`, { LOGGIA_TOKEN });
  const headers = { Authorization: `Bearer ${machine.run("token create --role read --name Ada")}` };
  const countHits = async () => {
    const answer = await request.get(`${machine.url}/api/v1/search?q=needle`, { headers });
    return (await answer.json()).hits.length;
  };
  await expect.poll(countHits).toBe(found.length);

  await signInWithToken(page, machine.url, machine.run("token create --role admin"));
  await page.getByRole("link", { name: "needle two" }).click();
  await page.getByRole("link", { name: "Who read it" }).click();
  const filter = page.getByRole("combobox", { name: "session" });
  await expect(filter).toHaveValue("two");
  const searches = page.getByRole("row").filter({ hasText: "GET /api/v1/search" });
  await expect(searches.first()).toContainText("Ada");

  await filter.fill("other");
  await filter.press("Enter");
  await expect(searches).toHaveCount(0);
  await page.getByRole("link", { name: "Audit" }).click();
  await expect(filter).toHaveValue("");
  await searches.first().getByText("5 sessions").click();
  await expect(searches.first().getByRole("link")).toHaveText(
    found.toSorted().map((id) => `needle ${id}`),
  );
  await searches.first().getByRole("link", { name: "three" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("needle three");
});
