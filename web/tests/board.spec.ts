// Browser tests of signing in, the board, work items, a gateway, and accessibility.

import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { mkdirSync, writeFileSync } from "node:fs";

import { test } from "./fixtures";
import { CWD } from "./transcriptFile";

test("a link signs in once, and so does a pasted token", async ({ machine, page, browser }) => {
  machine.transcript().prompt("private work");
  await machine.start("serve --require-token");
  await page.goto(machine.signInLink);
  await expect(page.getByRole("link", { name: "private work" })).toBeVisible();
  expect(page.url()).toBe(`${machine.url}/#/`);

  const second = await browser.newPage();
  await second.goto(machine.signInLink);
  await expect(second.getByRole("alert")).toContainText("used already");
  for (const token of ["wrong", machine.run("token create --role read")]) {
    await second.getByLabel("Token").fill(token);
    await second.getByRole("button", { name: "Sign in" }).click();
    if (token === "wrong") await expect(second.getByRole("alert")).toContainText("unknown");
  }
  await expect(second.getByRole("link", { name: "private work" })).toBeVisible();
  await expect(second.getByRole("link", { name: "Audit" })).toHaveCount(0);
  await second.close();

  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await expect.poll(() => machine.run("token list")).toContain("revoked");
  await page.goto(machine.run("open --no-browser s"));
  await expect(page.getByRole("heading", { name: "private work" })).toBeVisible();
});

test("sessions that need attention come first and raise a notification", async ({
  machine,
  page,
}) => {
  // Replace desktop notifications with a stub that records them in `window.shown`.
  await page.addInitScript(() => {
    Object.assign(window, {
      shown: [],
      Notification: Object.assign(
        function (title: string, { body }: NotificationOptions) {
          window.shown.push([title, body]);
        },
        { requestPermission: async () => "granted" },
      ),
    });
  });
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.getByText("loggia --demo")).toBeVisible();
  await page.getByRole("button", { name: "Desktop notifications" }).click();

  const asking = machine.transcript().prompt("asking");
  machine.transcript().prompt("finished").answer("Done.");
  machine.transcript().prompt("busy").call("Bash", { command: "make" });
  await expect(page.locator(".session")).toHaveCount(3);
  asking.call("AskUserQuestion", { questions: [{ question: "Drop it?" }] });
  await expect(page.locator(".session .title")).toHaveText(["asking", "busy", "finished"]);
  await expect(page.getByRole("region", { name: "Needs you" })).toContainText("Drop it?");
  await expect(page).toHaveTitle("(1) loggia");
  expect(await page.evaluate("shown")).toEqual([["asking is waiting", "Drop it?"]]);

  await page.locator("body").press("/");
  await page.keyboard.type("make");
  await expect(page.locator(".session .title")).toHaveText(["busy"]);
  for (const key of ["Escape", "j", "Enter"]) await page.keyboard.press(key);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("busy");
  await page.keyboard.press("]");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("finished");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog")).toContainText("Previous session");
});

test("a work item shows its events until its transcript appears", async ({ machine, page }) => {
  await machine.start();
  machine.run(`register jira:SHOP-1 --session later --cwd ${CWD}`);
  await page.goto(`${machine.url}/#/work`);
  await page.getByRole("link", { name: "jira:SHOP-1" }).click();
  await expect(page.locator(".banner")).toContainText(
    /no transcript at .*later\.jsonl.*event trail instead/,
  );
  await expect(page.getByRole("cell", { name: "session.registered" })).toBeVisible();

  const transcript = machine.transcript("later").prompt("here now");
  await expect(page.locator(".entry")).toContainText("here now");
  await expect(page.locator(".caption")).toHaveText(transcript.path);
});

test("a gateway shows its fleet, memories and audit log, and names an unreachable node", async ({
  machine,
  otherMachine,
  page,
}) => {
  const transcript = otherMachine.transcript().prompt("remote work");
  mkdirSync(`${otherMachine.projectFolder}/memory`);
  writeFileSync(`${otherMachine.projectFolder}/memory/notes.md`, "Use **tabs**.");
  const token = machine.run("workspace add shop");
  await machine.start("gateway");
  await otherMachine.start(`serve --join ${machine.url} --workspace shop --all`, {
    LOGGIA_TOKEN: token,
  });
  await page.goto(machine.url);
  await page.getByLabel("Token").fill(machine.run("token create --role admin"));
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "remote work" }).click();
  transcript.answer("through the gateway");
  await expect(page.locator(".entry.agent")).toContainText("through the gateway");

  await page.locator(".details").getByRole("link", { name: "shop" }).click();
  await expect(page.getByRole("complementary", { name: "Memories" })).toContainText("Use tabs.");
  otherMachine.transcript().prompt("a second session");
  await expect(page.locator(".entry").last()).toContainText("a second session");

  await page.getByRole("link", { name: "Audit" }).click();
  await page.getByLabel("workspace").selectOption("shop");
  await expect(page.getByRole("cell", { name: "GET /workspaces/shop/memories" })).toBeVisible();
  await page.getByRole("link", { name: "Board" }).click();
  await otherMachine.stop();
  await expect(page.locator(".banner")).toContainText("No answer from shop");
});

test("every view passes axe, light and dark, wide and narrow", async ({ machine, page }) => {
  await machine.start("--demo");
  await page.goto(machine.signInLink);
  // Each route is paired with a selector that appears once its page has loaded.
  const views = {
    "": ".session",
    "t/demo-working?n=7": ".diff",
    "t/demo-stuck?n=3": ".output",
    "t/demo-done?view=replay": ".entry",
    "t/demo-done?view=raw": ".call",
    "t/demo-working?view=changes": ".edit",
    "history?path=/": ".edit",
    wall: ".tile .entry",
    work: "td",
    usage: ".chart",
    "usage?by=session&kind=price": "td a",
    audit: "td",
    "sign-in": "form",
  };
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 375],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const [view, readySelector] of Object.entries(views)) {
      await page.goto(`${machine.url}/#/${view}`);
      await expect(page.locator(readySelector).first()).toBeVisible();
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      expect(violations.map(({ id, nodes }) => `${view} ${id}: ${nodes[0].html}`)).toEqual([]);
      const overflow = await page.locator("main").evaluate((main) => main.scrollWidth - innerWidth);
      expect(overflow, view).toBeLessThanOrEqual(0);
    }
  }
});
