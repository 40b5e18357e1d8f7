import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { mkdirSync, writeFileSync } from "node:fs";

import { CWD, test } from "./machine";

test("a link signs in once, and so does a pasted token", async ({ machine, page, browser }) => {
  machine.transcript().say("private work");
  await machine.start("serve --require-token");
  await page.goto(machine.link);
  await expect(page.getByRole("link", { name: "private work" })).toBeVisible();
  expect(page.url()).toBe(`${machine.url}/#/`);

  const second = await browser.newPage();
  await second.goto(machine.link);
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

test("those that need someone come first, and are announced", async ({ machine, page }) => {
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
  await page.goto(machine.link);
  await expect(page.getByText("loggia --demo")).toBeVisible();
  await page.getByRole("button", { name: "Desktop notifications" }).click();

  const asking = machine.transcript().say("asking");
  machine.transcript().say("finished").answer("Done.");
  machine.transcript().say("busy").call("Bash", { command: "make" });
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

test("a missing transcript shows its trail, then goes live", async ({ machine, page }) => {
  await machine.start();
  machine.run(`register jira:SHOP-1 --session later --cwd ${CWD}`);
  await page.goto(`${machine.url}/#/work`);
  await page.getByRole("link", { name: "jira:SHOP-1" }).click();
  await expect(page.locator(".banner")).toContainText(
    /no transcript at .*later\.jsonl.*event trail instead/,
  );
  await expect(page.getByRole("cell", { name: "session.registered" })).toBeVisible();

  const transcript = machine.transcript("later").say("here now");
  await expect(page.locator(".entry")).toContainText("here now");
  await expect(page.locator(".caption")).toHaveText(transcript.path);
});

test("a gateway shows its fleet, memories and readers, and names a lost node", async ({
  machine,
  other,
  page,
}) => {
  const transcript = other.transcript().say("remote work");
  mkdirSync(`${other.folder}/memory`);
  writeFileSync(`${other.folder}/memory/notes.md`, "Use **tabs**.");
  const token = machine.run("workspace add shop");
  await machine.start("gateway");
  await other.start(`serve --join ${machine.url} --workspace shop --all`, { LOGGIA_TOKEN: token });
  await page.goto(machine.url);
  await page.getByLabel("Token").fill(machine.run("token create --role admin"));
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "remote work" }).click();
  transcript.answer("through the gateway");
  await expect(page.locator(".entry.agent")).toContainText("through the gateway");

  await page.locator(".facts").getByRole("link", { name: "shop" }).click();
  await expect(page.getByRole("complementary", { name: "Memories" })).toContainText("Use tabs.");
  other.transcript().say("a second session");
  await expect(page.locator(".entry").last()).toContainText("a second session");

  await page.getByRole("link", { name: "Audit" }).click();
  await page.getByLabel("workspace").selectOption("shop");
  await expect(page.getByRole("cell", { name: "GET /workspaces/shop/memories" })).toBeVisible();
  await page.getByRole("link", { name: "Board" }).click();
  await other.stop();
  await expect(page.locator(".banner")).toContainText("No answer from shop");
});

test("every view passes axe, light and dark, wide and narrow", async ({ machine, page }) => {
  await machine.start("--demo");
  await page.goto(machine.link);
  const views = {
    "": ".session",
    "t/demo-working?n=7": ".diff",
    "t/demo-stuck?n=3": ".output",
    "t/demo-done?view=replay": ".entry",
    "t/demo-done?view=raw": ".call",
    wall: ".tile .entry",
    work: "td",
    usage: ".chart",
    audit: "td",
    "sign-in": "form",
  };
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 375],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const [view, ready] of Object.entries(views)) {
      await page.goto(`${machine.url}/#/${view}`);
      await expect(page.locator(ready).first()).toBeVisible();
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      expect(violations.map(({ id, nodes }) => `${view} ${id}: ${nodes[0].html}`)).toEqual([]);
      const overflow = await page.locator("main").evaluate((main) => main.scrollWidth - innerWidth);
      expect(overflow, view).toBeLessThanOrEqual(0);
    }
  }
});
