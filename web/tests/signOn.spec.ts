// Browser tests of single sign-on, with a real OpenID provider and two replicas on one PostgreSQL.

import { randomUUID } from "node:crypto";

import { expect, type Page } from "@playwright/test";

import { test as base } from "./fixtures";
import { IdentityProvider, type People } from "./identityProvider";
import { RoundRobinProxy } from "./roundRobinProxy";

const DATABASE = process.env.EMPTY_POSTGRES_URL ?? "";
const CALLBACK_PATH = "/api/v1/sign-in/oidc/callback";
const PEOPLE: People = {
  // The standard asks for a number in `updated_at`, but some providers send text.
  reader: {
    email: "reader@corp.example",
    email_verified: true,
    updated_at: "2026-01-01T00:00:00.000Z",
  },
  auditor: { email: "auditor@partner.example", email_verified: true, groups: ["security"] },
  outsider: { email: "outsider@other.example", email_verified: true },
  unverified: {
    email: "unverified@corp.example",
    email_verified: false,
    preferred_username: "a\0b",
  },
};

const test = base.extend<{ balancer: RoundRobinProxy }>({
  // `machine` and `otherMachine` each run a replica behind the balancer.
  balancer: async ({ machine, otherMachine }, use) => {
    const balancer = new RoundRobinProxy();
    const provider = new IdentityProvider();
    await balancer.listen();
    // To the browser another address is another site, so the rules for cookies apply in full.
    await provider.listen("127.0.0.2");
    provider.serve(balancer.url + CALLBACK_PATH, PEOPLE);
    const command = [
      `gateway --public-url ${balancer.url}`,
      `--oidc-issuer ${provider.url} --oidc-client-id ${provider.clientId}`,
      "--oidc-allow read=@corp.example --oidc-allow admin=group:security",
    ].join(" ");
    for (const replica of [machine, otherMachine]) {
      replica.variables = { LOGGIA_DATABASE: DATABASE, LOGGIA_AUDIT_KEY: "5a".repeat(32) };
      await replica.start(command, { LOGGIA_OIDC_CLIENT_SECRET: provider.clientSecret });
    }
    balancer.balance([machine.url, otherMachine.url]);
    await use(balancer);
    await balancer.stop();
    await provider.stop();
  },
});

test.skip(!DATABASE, "needs the PostgreSQL server that `cargo test` starts");

/** Signs on at the provider, and returns the service's answer when the browser comes back. */
async function signOn(page: Page, account: string) {
  await page.getByRole("button", { name: "Continue with single sign-on" }).click();
  await page.getByLabel("Account").fill(account);
  const callback = page.waitForResponse((response) => response.url().includes(CALLBACK_PATH));
  await page.getByRole("button", { name: "Continue" }).click();
  return callback;
}

function savedToken(page: Page) {
  return page.evaluate(() => localStorage.getItem("loggia.token"));
}

test("a person signs on, is named as a reader, and signs out of both replicas", async ({
  machine,
  otherMachine,
  thirdMachine,
  balancer,
  page,
  browser,
  request,
}) => {
  const workspace = randomUUID();
  const { id } = thirdMachine.transcript(randomUUID()).prompt("the plan").answer("Ship it.");
  // The balancer runs in this process and cannot answer during a command, so this goes around it.
  thirdMachine.run(`push --join ${otherMachine.url} --workspace ${workspace} --all`, {
    LOGGIA_TOKEN: machine.run(`workspace add ${workspace} --push`),
  });

  // The person follows a link to the transcript, and is back there after signing on.
  const transcriptUrl = `${balancer.url}/#/w/${workspace}/${id}`;
  await page.goto(transcriptUrl);
  await signOn(page, "reader");
  await expect(page.locator(".entry.agent")).toContainText("Ship it.");
  expect(page.url()).toBe(transcriptUrl);
  await expect(page.locator(".user-name")).toHaveText("reader@corp.example");
  await expect(page.getByRole("link", { name: /Audit|Who read it/ })).toHaveCount(0);
  const steps = ["GET /api/v1/sign-in/oidc", `GET ${CALLBACK_PATH}`, "POST /api/v1/sign-in"];
  const [began, calledBack, gaveToken] = steps.map((step) => balancer.replicaFor.get(step));
  expect([began, calledBack].sort()).toEqual([machine.url, otherMachine.url].sort());
  expect(gaveToken).toBe(began);

  const auditor = await browser.newPage();
  await auditor.goto(`${balancer.url}/#/audit?session=${id}`);
  await signOn(auditor, "auditor");
  const read = auditor.getByRole("row").filter({ hasText: `/transcripts/${id}/lines` });
  await expect(read.first()).toContainText("reader@corp.example");

  const headers = { Authorization: `Bearer ${await savedToken(page)}` };
  const statusOnEachReplica = () =>
    Promise.all(
      [machine, otherMachine].map(async ({ url }) => {
        const path = `/workspaces/${workspace}/transcripts/${id}/lines`;
        return (await request.get(url + path, { headers })).status();
      }),
    );
  expect(await statusOnEachReplica()).toEqual([200, 200]);
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("button", { name: "Continue with single sign-on" })).toBeVisible();
  await expect(page.locator(".user-name")).toHaveCount(0);
  expect(await savedToken(page)).toBeNull();
  await expect.poll(statusOnEachReplica).toEqual([401, 401]);

  await auditor.getByRole("link", { name: "Audit" }).click();
  const revoked = auditor.getByRole("row").filter({ hasText: "token.revoked" });
  await expect(revoked.first()).toContainText("reader@corp.example");
  await auditor.close();
});

test("a person whom no rule allows is refused, and so is an unverified address", async ({
  machine,
  balancer,
  page,
  context,
}) => {
  const tokensBefore = machine.run("token list --json");
  for (const [account, name] of [
    ["outsider", "outsider@other.example"],
    ["unverified", "unverified (ab)"],
  ]) {
    // Without its cookies, the provider asks again who is signing in.
    await context.clearCookies();
    await page.goto(balancer.url);
    const callback = await signOn(page, account);
    expect(callback.status()).toBe(403);
    await expect(page.locator("body")).toContainText(`${name} may not use this service`);
    await page.goto(balancer.url);
    await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
    expect(await savedToken(page)).toBeNull();
  }
  expect(machine.run("token list --json")).toBe(tokensBefore);
  machine.run("audit verify");

  await context.clearCookies();
  await signOn(page, "auditor");
  await page.getByRole("link", { name: "Audit" }).click();
  const refusal = page.getByRole("row").filter({ hasText: "outsider@other.example" }).first();
  await expect(refusal).toContainText(CALLBACK_PATH);
  await expect(refusal.getByRole("cell", { name: "403", exact: true })).toBeVisible();
});
