import { expect, type Page } from "@playwright/test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";

import { numbered, test } from "./machine";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const said = (page: Page) => page.locator(".entry .plain");

test("it follows appends, a restart, a rewrite and a deletion", async ({ machine, page }) => {
  const transcript = machine.transcript("s").say("one");
  await machine.start();
  await page.goto(`${machine.link}/t/s`);
  await expect(said(page)).toHaveText(["one"]);
  transcript.say("two");
  await expect(said(page)).toHaveText(["one", "two"]);

  await machine.stop("SIGKILL");
  await expect(page.getByText("Reconnecting")).toBeVisible();
  transcript.say("three");
  await machine.start();
  await expect(said(page)).toHaveText(["one", "two", "three"]);
  await expect(page.getByText("Reconnecting")).toHaveCount(0);

  writeFileSync(transcript.path, transcript.record("user", { content: "afresh" }));
  await expect(said(page)).toHaveText(["afresh"]);
  rmSync(transcript.path);
  await expect(page.getByText("Cannot show this transcript")).toBeVisible();
});

test("100,000 entries scroll in a bounded window that keeps the reader's place", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s").sayAll(numbered(0, 100_000));
  await machine.start();
  await page.goto(`${machine.link}/t/s`);
  await expect(page.getByText("prompt 99999")).toBeInViewport();

  for (let step = 0; step < 8; step++) {
    const first = await said(page).first().innerText();
    await page.locator(".log").evaluate((log) => (log.scrollTop = 0));
    await expect(said(page).first()).not.toHaveText(first);
    await expect(page.getByText(first)).toBeInViewport();
  }
  const shown = await said(page).allInnerTexts();
  const from = Number(shown[0].split(" ")[1]);
  expect(shown).toEqual(numbered(from, from + 320));

  transcript.say("new a", "new b");
  await page.getByRole("button", { name: "2 new entries" }).click();
  await expect(page.getByText("new b")).toBeInViewport();
  transcript.sayAll(numbered(200_000, 200_500));
  await expect(page.getByText("prompt 200499")).toBeInViewport();
  expect(await said(page).count()).toBeLessThanOrEqual(320);

  await page.goto(`${machine.url}/#/t/s?n=50000`);
  await expect(page.locator(".target")).toContainText("prompt 50000");
  await expect(page.locator(".target")).toBeInViewport();
  await page.locator(".log").evaluate((log) => (log.scrollTop = log.scrollHeight));
  await expect(page.getByText("prompt 50100")).toBeAttached();
});

test.describe("a scroll counts although the page is drawn again before it is announced", () => {
  // Browsers announce a scroll with the next frame. Here that frame never comes.
  test.beforeEach(({ page }) =>
    page.addInitScript(() => addEventListener("scroll", (event) => event.stopPropagation(), true)),
  );

  test("away from the end", async ({ machine, page }) => {
    const transcript = machine.transcript("s").sayAll(numbered(0, 50));
    await machine.start();
    await page.goto(`${machine.link}/t/s`);
    await expect(page.getByText("prompt 49")).toBeInViewport();
    await page.locator(".log").evaluate((log) => (log.scrollTop = 0));
    transcript.say("new");
    await expect(page.getByRole("button", { name: /new entry|Latest/ })).toBeVisible();
    await expect(page.getByText("new", { exact: true })).toBeAttached();
    await expect(said(page).first()).toBeInViewport();
  });

  test("onwards from a link's entry", async ({ machine, page }) => {
    const transcript = machine.transcript("s").sayAll(numbered(0, 1000));
    await machine.start();
    await page.goto(`${machine.link}/t/s`);
    await expect(page.getByText("prompt 999")).toBeInViewport();
    await page.goto(`${machine.url}/#/t/s?n=500`);
    await expect(page.locator(".target")).toBeInViewport();
    await page.locator(".log").evaluate((log) => (log.scrollTop = log.scrollHeight));
    transcript.say("new");
    await expect(page.getByText("prompt 600")).toBeAttached();
  });
});

test("a link's entry in a tall window has more to scroll to, each way", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s");
  for (let n = 0; n < 500; n++) transcript.call("Bash", { command: `step ${n}` }, "ok");
  await machine.start();
  await page.setViewportSize({ width: 1280, height: 1200 });
  await page.goto(`${machine.link}/t/s?n=500`);
  await expect(page.locator(".target")).toBeInViewport();
  await expect(page.getByText("step 200")).toBeAttached();
  await expect(page.getByText("step 300")).toBeAttached();
  await expect(page.locator(".target")).toBeInViewport();
});

test("calls show their failures, diffs, images, whole output and subagents", async ({
  machine,
  page,
}) => {
  const image = { type: "image", source: { media_type: "image/png", data: PIXEL } };
  const transcript = machine.transcript("s").say("go");
  transcript
    .call("Bash", { command: "make" }, "\x1b[31mbroken\x1b[0m", true)
    .call(
      "Edit",
      { file_path: "/a/cart.rs", old_string: "same\nold", new_string: "same\nnew" },
      "ok",
    )
    .call("Read", { file_path: "dot.png" }, [image])
    .call("Bash", { command: "cat big" }, `${"x ".repeat(200_000)}the end`)
    .call("Agent", { description: "look around" }, "seen", false, "starter");
  const branch = transcript.answer("```rust\nfn main() {}\n```").last;
  transcript.say("a wrong turn").last = branch;
  transcript.say("a better one");
  await machine.start();
  await page.goto(`${machine.link}/t/s`);
  const open = (text: string) => page.locator("summary", { hasText: text }).click();

  await expect(page.locator(".call")).toHaveCount(5);
  await expect(page.locator(".call.failed")).toContainText(/make.*failed/);
  await expect(page.locator(".abandoned")).toContainText("a wrong turn");
  await expect(page.locator(".hljs-keyword")).toHaveText("fn");
  await page.getByRole("complementary").getByRole("link", { name: "Bash: make" }).click();
  await expect(page.locator(".output span[style]")).toHaveText("broken");
  await page.getByRole("complementary").getByRole("link", { name: "cart.rs" }).click();
  await expect(page.locator(".diff .lines > div")).toHaveText([" same", "-old", "+new"]);
  await open("dot.png");
  await expect(page.locator("img.picture")).toHaveJSProperty("naturalWidth", 1);
  await open("cat big");
  await page.getByRole("button", { name: "Load all" }).click();
  await expect(page.locator(".output").last()).toContainText("the end");

  const child = machine.transcript("s", "s/subagents/agent-a.jsonl");
  writeFileSync(child.path.replace(".jsonl", ".meta.json"), '{"toolUseId": "starter"}');
  child.say("the errand");
  await page.getByRole("link", { name: "Open subagent" }).click();
  await expect(said(page)).toHaveText(["the errand"]);
  await page.getByRole("link", { name: "Raw records" }).click();
  await expect(page.locator(".records .call")).toContainText('"sessionId":"s"');
});

test("hostile text stays text", async ({ machine, page }) => {
  const markup = `<img src=/stolen onerror="window.ran=1"><script>window.ran=1</script><style>body{display:none}</style>`;
  machine
    .transcript("s")
    .say(markup)
    .call(markup, { command: markup }, `${markup}\x1b[8mhidden\x1b]8;;javascript:ran=1\x07`, true)
    .answer(
      `${markup}\n\n![x](http://elsewhere.invalid/stolen) ![y](/stolen) [z](javascript:ran=1) <a href=/stolen>a</a>\n\n\`\`\`html\n${markup}\n\`\`\``,
    )
    .answer(`${">".repeat(20_000)} deep`);
  await machine.start();
  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  await page.goto(machine.link);
  await page.getByRole("link", { name: markup }).click();
  await page.locator(".call summary").click();
  await expect(page.getByText("hidden")).toBeVisible();
  await expect(page.locator(".entry.agent").first()).toContainText(markup);
  await expect(page.locator(".entry.agent").last()).toContainText("deep");
  await expect(
    page.locator("main :is(img, script, style, a[href^=java], a[href^='/'])"),
  ).toHaveCount(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(asked.filter((url) => url.includes("stolen") || !url.startsWith(machine.url))).toEqual([]);
});

test("eight tabs and a wall of nine all stay live", async ({ machine, context }) => {
  const transcripts = numbered(0, 10).map((prompt) => machine.transcript().say(prompt));
  await machine.start();
  const wall = await context.newPage();
  await wall.goto(`${machine.link}/wall`);
  await expect(wall.locator(".tile")).toHaveCount(9);
  const tabs = [];
  for (const { id } of transcripts.slice(0, 8)) {
    tabs.push(await context.newPage());
    await tabs.at(-1)?.goto(`${machine.url}/#/t/${id}`);
  }
  transcripts.forEach((transcript) => transcript.say("for everyone"));
  for (const tab of tabs) await expect(said(tab).last()).toHaveText("for everyone");
  await expect(wall.locator(".entry", { hasText: "for everyone" })).toHaveCount(9);
  expect(await (await fetch(`${machine.url}/metrics`)).text()).toContain("loggia_streams 1\n");
});

test("a replay steps, seeks and plays to the end", async ({ machine, page }) => {
  machine.transcript("s").sayAll(numbered(0, 500));
  await machine.start();
  await page.goto(`${machine.link}/t/s?view=replay`);
  await expect(said(page)).toHaveText(["prompt 0"]);
  await page.getByRole("button", { name: "Step forward" }).click();
  await expect(said(page)).toHaveText(["prompt 0", "prompt 1"]);
  await page.getByLabel("Position").fill("440");
  await expect(said(page).last()).toHaveText("prompt 439");
  await page.getByRole("button", { name: "Play" }).click();
  await expect(page.getByText("prompt 499")).toBeInViewport();
  await expect(page.getByRole("button", { name: "Play" })).toBeVisible();
});

test("the palette jumps to a marked hit, and an export is saved", async ({ machine, page }) => {
  machine.transcript("s").say("🙂 an old Zebra").sayAll(numbered(0, 500)).say("a new zebra");
  await machine.start();
  await page.goto(machine.link);
  await page.getByRole("link", { name: "old Zebra" }).waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("zebra");
  await expect(page.locator("mark")).toHaveText(["zebra", "Zebra"]);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator(".target")).toContainText("an old Zebra");

  const download = page.waitForEvent("download");
  await page.getByLabel("Export").selectOption("Markdown");
  expect((await download).suggestedFilename()).toBe("s.md");
  expect(readFileSync(await (await download).path(), "utf8")).toContain("> prompt 499");
});
