// Browser tests of a transcript: live updates, scrolling, tool calls, replay, search and export.

import { expect, type Page } from "@playwright/test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";

import { test } from "./fixtures";
import { numberedPrompts } from "./transcriptFile";

const ONE_PIXEL_PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const messages = (page: Page) => page.locator(".entry .plain");

test("the page follows appends, a restart, a rewrite and a deletion", async ({ machine, page }) => {
  const transcript = machine.transcript("s").prompt("one");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  await expect(messages(page)).toHaveText(["one"]);
  transcript.prompt("two");
  await expect(messages(page)).toHaveText(["one", "two"]);

  await machine.stop("SIGKILL");
  await expect(page.getByText("Reconnecting")).toBeVisible();
  transcript.prompt("three");
  await machine.start();
  await expect(messages(page)).toHaveText(["one", "two", "three"]);
  await expect(page.getByText("Reconnecting")).toHaveCount(0);

  writeFileSync(transcript.path, transcript.record("user", { content: "afresh" }));
  await expect(messages(page)).toHaveText(["afresh"]);
  rmSync(transcript.path);
  await expect(page.getByText("Cannot show this transcript")).toBeVisible();
});

test("100,000 entries scroll in a bounded window that keeps the reader's place", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s").promptAll(numberedPrompts(0, 100_000));
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  await expect(page.getByText("prompt 99999")).toBeInViewport();

  for (let step = 0; step < 8; step++) {
    const first = await messages(page).first().innerText();
    await page.locator(".log").evaluate((log) => (log.scrollTop = 0));
    await expect(messages(page).first()).not.toHaveText(first);
    await expect(page.getByText(first)).toBeInViewport();
  }
  const shown = await messages(page).allInnerTexts();
  const from = Number(shown[0].split(" ")[1]);
  expect(shown).toEqual(numberedPrompts(from, from + 320));

  transcript.prompt("new a", "new b");
  await page.getByRole("button", { name: "2 new entries" }).click();
  await expect(page.getByText("new b")).toBeInViewport();
  transcript.promptAll(numberedPrompts(200_000, 200_500));
  await expect(page.getByText("prompt 200499")).toBeInViewport();
  expect(await messages(page).count()).toBeLessThanOrEqual(320);

  await page.goto(`${machine.url}/#/t/s?n=50000`);
  await expect(page.locator(".target")).toContainText("prompt 50000");
  await expect(page.locator(".target")).toBeInViewport();
  await page.locator(".log").evaluate((log) => (log.scrollTop = log.scrollHeight));
  await expect(page.getByText("prompt 50100")).toBeAttached();
});

test.describe("a scroll is respected when a render comes before its scroll event", () => {
  // Browsers send a scroll event with the next frame. Blocking it makes the render come first.
  test.beforeEach(({ page }) =>
    page.addInitScript(() => addEventListener("scroll", (event) => event.stopPropagation(), true)),
  );

  test("away from the end", async ({ machine, page }) => {
    const transcript = machine.transcript("s").promptAll(numberedPrompts(0, 50));
    await machine.start();
    await page.goto(`${machine.signInLink}/t/s`);
    await expect(page.getByText("prompt 49")).toBeInViewport();
    await page.locator(".log").evaluate((log) => (log.scrollTop = 0));
    transcript.prompt("new");
    await expect(page.getByRole("button", { name: /new entry|Latest/ })).toBeVisible();
    await expect(page.getByText("new", { exact: true })).toBeAttached();
    await expect(messages(page).first()).toBeInViewport();
  });

  test("down from a linked entry", async ({ machine, page }) => {
    const transcript = machine.transcript("s").promptAll(numberedPrompts(0, 1000));
    await machine.start();
    await page.goto(`${machine.signInLink}/t/s`);
    await expect(page.getByText("prompt 999")).toBeInViewport();
    await page.goto(`${machine.url}/#/t/s?n=500`);
    await expect(page.locator(".target")).toBeInViewport();
    await page.locator(".log").evaluate((log) => (log.scrollTop = log.scrollHeight));
    transcript.prompt("new");
    await expect(page.getByText("prompt 600")).toBeAttached();
  });
});

test("a linked entry in a tall viewport loads more entries in both directions", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s");
  for (let n = 0; n < 500; n++) transcript.call("Bash", { command: `step ${n}` }, "ok");
  await machine.start();
  await page.setViewportSize({ width: 1280, height: 1200 });
  await page.goto(`${machine.signInLink}/t/s?n=500`);
  await expect(page.locator(".target")).toBeInViewport();
  await expect(page.getByText("step 200")).toBeAttached();
  await expect(page.getByText("step 300")).toBeAttached();
  await expect(page.locator(".target")).toBeInViewport();
});

test("calls show their failures, diffs, images, whole output and subagents", async ({
  machine,
  page,
}) => {
  const image = { type: "image", source: { media_type: "image/png", data: ONE_PIXEL_PNG } };
  const transcript = machine.transcript("s").prompt("go");
  transcript
    .call("Bash", { command: "make" }, "\x1b[31mbroken\x1b[0m", { failed: true })
    .call(
      "Edit",
      { file_path: "/a/cart.rs", old_string: "same\nold", new_string: "same\nnew" },
      "ok",
    )
    .call("Read", { file_path: "dot.png" }, [image])
    .call("Bash", { command: "cat big" }, `${"x ".repeat(200_000)}the end`)
    .call("Agent", { description: "look around" }, "seen", { id: "starter" });
  const rewindPoint = transcript.answer("```rust\nfn main() {}\n```").lastUuid;
  transcript.prompt("a wrong turn");
  transcript.lastUuid = rewindPoint;
  transcript.prompt("a better one");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  const open = (text: string) => page.locator("summary", { hasText: text }).click();

  await expect(page.locator(".call")).toHaveCount(5);
  await expect(page.locator(".call.failed")).toContainText(/make.*failed/);
  await expect(page.locator(".abandoned")).toContainText("a wrong turn");
  await expect(page.locator(".hljs-keyword")).toHaveText("fn");
  await page.getByRole("complementary").getByRole("link", { name: "Bash: make" }).click();
  await expect(page.locator(".output span[style]")).toHaveText("broken");
  await page.getByRole("complementary").getByRole("link", { name: "+1 −1" }).click();
  await expect(page.locator(".diff .lines > div")).toHaveText([" same", "-old", "+new"]);
  await open("dot.png");
  await expect(page.locator("img.picture")).toHaveJSProperty("naturalWidth", 1);
  await page.getByRole("button", { name: "Image 1" }).press("Enter");
  await expect(page.getByRole("dialog").getByRole("img")).toBeVisible();
  await page.keyboard.press("Escape");
  await open("cat big");
  await page.getByRole("button", { name: "Load all" }).click();
  await expect(page.locator(".output").last()).toContainText("the end");

  const child = machine.transcript("s", "s/subagents/agent-a.jsonl");
  writeFileSync(child.path.replace(".jsonl", ".meta.json"), '{"toolUseId": "starter"}');
  child.prompt("the errand");
  await page.getByRole("link", { name: "Open subagent" }).click();
  await expect(messages(page)).toHaveText(["the errand"]);
  await page.getByRole("link", { name: "Raw records" }).click();
  await expect(page.locator(".records .call")).toContainText('"sessionId":"s"');
});

test("hostile text stays text", async ({ machine, page }) => {
  const markup = `<img src=/stolen onerror="window.ran=1"><script>window.ran=1</script><style>body{display:none}</style>`;
  machine
    .transcript("s")
    .prompt(markup)
    .call(markup, { command: markup }, `${markup}\x1b[8mhidden\x1b]8;;javascript:ran=1\x07`, {
      failed: true,
    })
    .answer(
      `${markup}\n\n![x](http://elsewhere.invalid/stolen) ![y](/stolen) [z](javascript:ran=1) <a href=/stolen>a</a>\n\n\`\`\`html\n${markup}\n\`\`\``,
    )
    .answer(`${">".repeat(20_000)} deep`);
  await machine.start();
  const requestedUrls: string[] = [];
  page.on("request", (request) => requestedUrls.push(request.url()));
  await page.goto(machine.signInLink);
  await page.getByRole("link", { name: markup }).click();
  await page.locator(".call summary").click();
  await expect(page.getByText("hidden")).toBeVisible();
  await expect(page.locator(".entry.agent").first()).toContainText(markup);
  await expect(page.locator(".entry.agent").last()).toContainText("deep");
  await expect(
    page.locator("main :is(img, script, style, a[href^=java], a[href^='/'])"),
  ).toHaveCount(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(
    requestedUrls.filter((url) => url.includes("stolen") || !url.startsWith(machine.url)),
  ).toEqual([]);
});

test("eight tabs and a wall of nine all stay live", async ({ machine, context }) => {
  const transcripts = numberedPrompts(0, 10).map((prompt) => machine.transcript().prompt(prompt));
  await machine.start();
  const wall = await context.newPage();
  await wall.goto(`${machine.signInLink}/wall`);
  await expect(wall.locator(".tile")).toHaveCount(9);
  const tabs = [];
  for (const { id } of transcripts.slice(0, 8)) {
    tabs.push(await context.newPage());
    await tabs.at(-1)?.goto(`${machine.url}/#/t/${id}`);
  }
  transcripts.forEach((transcript) => transcript.prompt("for everyone"));
  for (const tab of tabs) await expect(messages(tab).last()).toHaveText("for everyone");
  await expect(wall.locator(".entry", { hasText: "for everyone" })).toHaveCount(9);
  expect(await (await fetch(`${machine.url}/metrics`)).text()).toContain("loggia_streams 1\n");
});

test("a replay steps, seeks and plays to the end", async ({ machine, page }) => {
  machine.transcript("s").promptAll(numberedPrompts(0, 500));
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s?view=replay`);
  await expect(messages(page)).toHaveText(["prompt 0"]);
  await page.getByRole("button", { name: "Step forward" }).click();
  await expect(messages(page)).toHaveText(["prompt 0", "prompt 1"]);
  await page.getByLabel("Position").fill("440");
  await expect(messages(page).last()).toHaveText("prompt 439");
  await page.getByRole("button", { name: "Play" }).click();
  await expect(page.getByText("prompt 499")).toBeInViewport();
  await expect(page.getByRole("button", { name: "Play" })).toBeVisible();
});

test("search jumps to a highlighted hit, and an export is saved", async ({
  machine,
  page,
  browserName,
}) => {
  machine
    .transcript("s")
    .prompt("🙂 an old Zebra")
    .promptAll(numberedPrompts(0, 500))
    .prompt("a new zebra");
  await machine.start();
  await page.goto(machine.signInLink);
  await page.getByRole("link", { name: "old Zebra" }).waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("zebra");
  await expect(page.locator("mark")).toHaveText(["zebra", "Zebra"]);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator(".target")).toContainText("an old Zebra");

  test.skip(browserName === "firefox", "Playwright is not told of Firefox's downloads");
  const download = page.waitForEvent("download");
  await page.locator(".menu summary").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  expect((await download).suggestedFilename()).toBe("s.md");
  expect(readFileSync(await (await download).path(), "utf8")).toContain("> prompt 499");
});
