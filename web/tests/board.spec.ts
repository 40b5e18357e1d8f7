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
  await expect(page.locator(".session-heading")).toHaveText(["remote work", "a second session"]);

  await page.getByRole("link", { name: "Audit" }).click();
  await page.getByLabel("workspace").selectOption("shop");
  await expect(page.getByRole("cell", { name: "GET /workspaces/shop/memories" })).toBeVisible();
  await page.getByRole("link", { name: "Board" }).click();
  await otherMachine.stop();
  await expect(page.locator(".banner")).toContainText("No answer from shop");
  await expect(page.locator(".session .state")).toHaveText(["unknown", "unknown"]);
  await page.getByRole("link", { name: "Wall" }).click();
  await expect(page.locator(".tile > header .state")).toHaveText(["unknown", "unknown"]);
  await page.getByRole("link", { name: "Workspaces" }).click();
  await expect(page.locator("tbody tr")).toHaveText(/shop.*unreachable\s*unknown\s*unknown/);
});

test("every view passes axe, light and dark, wide and narrow", async ({ machine, page }) => {
  await machine.start("--demo");
  await page.goto(machine.signInLink);
  await page.getByRole("link", { name: "Access" }).click();
  await page.getByLabel("Kind", { exact: true }).selectOption("pushed");
  await page.getByLabel("Id of the workspace").fill("shop");
  await page.keyboard.press("Enter");
  await page.locator(".outcome code").waitFor();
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
    "work/jira:WEB-208": ".entry",
    "t/demo-asking": ".request",
    "t/demo-working?view=outline": ".sidebar li",
    audit: "td",
    admin: "td",
    w: "td",
    "w/shop": ".memories p",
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
    for (const key of ["?", "Control+k"]) {
      await page.locator("body").press(key);
      if (key !== "?") await page.keyboard.type("cart");
      await expect(page.locator("dialog[open] :is(li, dl)").first()).toBeVisible();
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      expect(violations.map(({ id, nodes }) => `${key} ${id}: ${nodes[0].html}`)).toEqual([]);
      await page.keyboard.press("Escape");
    }
  }
});

test("the demo's question can be answered", async ({ machine, page }) => {
  await machine.start("--demo");
  await page.goto(`${machine.signInLink}/t/demo-asking`);
  await page.getByRole("radio", { name: "Keep it" }).check();
  await page.getByRole("button", { name: "Allow" }).click();
  await expect(page.locator(".entry.agent").last()).toContainText("Understood");
});

test("the theme's button gives the other theme, whichever the system has", async ({
  machine,
  page,
}) => {
  await machine.start();
  await page.goto(machine.url);
  const background = { light: "rgb(247, 245, 242)", dark: "rgb(22, 21, 20)" };
  const button = page.getByRole("button", { name: "Switch between light and dark" });
  await button.click();
  await expect(page.locator("body")).toHaveCSS("background-color", background.dark);
  await page.emulateMedia({ colorScheme: "dark" });
  await button.click();
  await expect(page.locator("body")).toHaveCSS("background-color", background.light);
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", background.light);
});

test("the browser would install the dashboard as an app", async ({ machine, page, context }) => {
  await machine.start("serve --require-token");
  await page.goto(machine.url);
  const devTools = await context.newCDPSession(page);
  const { errors, data = "" } = await devTools.send("Page.getAppManifest");
  expect([errors, JSON.parse(data).display]).toEqual([[], "standalone"]);
  const { installabilityErrors } = await devTools.send("Page.getInstallabilityErrors");
  // Each test's browser is a private one, in which nothing can be installed.
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);
});

test("the bell says when it is refused, and rings for the first session on a phone", async ({
  machine,
  page,
}) => {
  // A phone's browser throws like this, and shows notifications through a service worker.
  await page.addInitScript(() => {
    const answers = ["denied", "granted"];
    const Notification = function () {
      throw new TypeError("Illegal constructor");
    };
    Notification.requestPermission = async () => answers.shift();
    Object.assign(window, { Notification, shown: [] });
    ServiceWorkerRegistration.prototype.showNotification = async (title) =>
      window.shown.push(title);
  });
  await machine.start();
  await page.goto(machine.signInLink);
  await expect(page.getByText("No sessions yet")).toBeVisible();
  const bell = page.getByRole("button", { name: "Desktop notifications" });
  await bell.click();
  await expect(page.getByRole("alert")).toContainText("does not allow notifications");
  await bell.click();
  await expect(page.getByRole("alert")).toHaveCount(0);
  machine
    .transcript()
    .prompt("first")
    .call("AskUserQuestion", { questions: [{ question: "Go?" }] });
  await expect.poll(() => page.evaluate("shown")).toEqual(["first is waiting"]);
});
