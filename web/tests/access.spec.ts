// Browser tests of named tokens, signing out, and the audit log.

import { expect, type Route } from "@playwright/test";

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
  expect(await (await methods).json()).toEqual({ oidc: false });
  await expect(page.locator(".sign-in button")).toHaveText(["Sign in"]);
  const headers = { Authorization: `Bearer ${token}` };
  await expect(await request.get(`${machine.url}/api/v1/me`, { headers })).toBeOK();
});

test("a sign-out that does not reach the service says how to revoke the token", async ({
  machine,
  page,
}) => {
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.getByRole("link", { name: "Audit" })).toBeVisible();
  await machine.stop();
  // The request for the identity fails last, which must not replace the warning.
  const heldRoutes: Route[] = [];
  await page.route("**/api/v1/me", (route) => heldRoutes.push(route));
  await page.getByRole("button", { name: "Sign out" }).click();
  const warning = /not revoked; run `loggia token revoke \S+`/;
  await expect(page.getByRole("alert")).toContainText(warning);
  await expect.poll(() => heldRoutes.length).toBeGreaterThan(0);
  await Promise.all([
    page.waitForEvent("requestfailed"),
    ...heldRoutes.map((held) => held.abort()),
  ]);
  await expect(page.getByText("Cannot tell whether single sign-on is set up")).toBeVisible();
  await expect(page.getByRole("alert")).toContainText(warning);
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
  const filter = page.getByRole("searchbox", { name: "session" });
  await expect(filter).toHaveValue("two");
  const searches = page.getByRole("row").filter({ hasText: "GET /api/v1/search" });
  await expect(searches.first()).toContainText("Ada");

  await filter.fill("other");
  await filter.press("Enter");
  await expect(searches).toHaveCount(0);
  await page.getByRole("link", { name: "Audit" }).click();
  await expect(filter).toHaveValue("");
  await searches.first().getByText("5 sessions").click();
  await expect(searches.first().getByRole("link")).toHaveText(found.toSorted());
  await searches.first().getByRole("link", { name: "three" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("needle three");
});
