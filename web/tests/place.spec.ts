// Browser tests of going to the right place, and of staying there.

import { expect, type Page } from "@playwright/test";
import { mkdirSync, writeFileSync } from "node:fs";

import { test } from "./fixtures";
import { numberedPrompts } from "./transcriptFile";

const heading = (page: Page) => page.getByRole("heading", { level: 1 });

async function openFirstHit(page: Page, words: string) {
  await page.getByRole("button", { name: "Search (Ctrl K)" }).click();
  await page.getByLabel("Words to find").fill(words);
  await expect(page.getByRole("listbox").getByRole("option").first()).toBeVisible();
  await page.keyboard.press("Enter");
}

/** Returns the marked words that nothing covers or clips. */
function marksInView(page: Page) {
  return page.evaluate(() =>
    [...(CSS.highlights.get("found") ?? [])]
      .filter((range) => {
        const { x, y, height } = (range as Range).getBoundingClientRect();
        return document.elementFromPoint(x + 2, y + height / 2)?.contains(range.startContainer);
      })
      .map(String),
  );
}

function linesWith(word: string, line: number, count: number) {
  return Array.from({ length: count }, (_, n) =>
    n === line ? `the ${word} is here` : `filler line ${n}`,
  );
}

test("a hit deep in an output, a reply or a side file is marked and in view", async ({
  machine,
  page,
}) => {
  const folder = `${machine.projectFolder}/s/tool-results`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/big.txt`, linesWith("walrus", 3000, 4000).join("\n"));
  machine
    .transcript("s")
    .prompt("go")
    .call("Bash", { command: "make" }, linesWith("zebra", 300, 600).join("\n"))
    .answer(linesWith("giraffe", 150, 200).join("\n\n"))
    .recordedCall(
      "Bash",
      { command: "cat" },
      { persistedOutputPath: `${folder}/big.txt`, persistedOutputSize: 70_000 },
    );
  await machine.start();
  await page.goto(machine.signInLink);
  for (const word of ["zebra", "giraffe", "walrus"]) {
    await openFirstHit(page, word);
    await expect.poll(() => marksInView(page)).toEqual([word]);
  }
});

test("a link near the end of a live session stays, and jumps again when followed again", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s").promptAll(numberedPrompts(0, 50));
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s?n=48`);
  await expect(page.locator(".target")).toBeInViewport();
  transcript.promptAll(numberedPrompts(50, 90));
  await expect(page.getByRole("button", { name: "40 new entries" })).toBeVisible();
  await expect(page.locator(".target")).toBeInViewport();

  const railLink = page
    .getByRole("complementary")
    .getByRole("link", { name: "prompt 3", exact: true });
  for (let clicks = 0; clicks < 2; clicks++) {
    await page.locator("[data-latest]").click();
    await expect(page.locator(".entry").last()).toBeInViewport();
    await railLink.click();
    await expect(page.locator(".target", { hasText: "prompt 3" })).toBeInViewport();
  }
});

test("a key and a link go to the start, and a link past the end says so", async ({
  machine,
  page,
}) => {
  machine.transcript("s").promptAll(numberedPrompts(0, 2000));
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s?n=2000`);
  await expect(page.locator(".banner")).toContainText("has only 2,000 entries");
  for (const goToStart of [
    () => page.keyboard.press("g"),
    () => page.getByRole("link", { name: "Start" }).click(),
  ]) {
    await expect(page.locator(".entry", { hasText: "prompt 1999" })).toBeInViewport();
    await goToStart();
    await expect(page.locator(".entry[data-n='0']")).toBeInViewport();
    await page.keyboard.press("G");
  }
});

test("coming back from a subagent shows the call that started it", async ({ machine, page }) => {
  machine
    .transcript("s")
    .promptAll(numberedPrompts(0, 100))
    .recordedCall("Agent", { description: "look around" }, { agentId: "a" })
    .promptAll(numberedPrompts(100, 600));
  machine.transcript("s", "s/subagents/agent-a.jsonl").prompt("the errand");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s.a`);
  const link = page.getByRole("link", { name: "Open subagent" });
  await page.getByRole("link", { name: "Parent session" }).click();
  await expect(link).toBeInViewport();

  await page.locator(".log").evaluate((log) => (log.scrollTop += 200));
  const row = page.locator(".entry", { has: link });
  const before = await row.boundingBox();
  // A real click would first let Playwright scroll.
  await link.dispatchEvent("click");
  await expect(heading(page)).toHaveText("the errand");
  await page.goBack();
  await expect.poll(async () => (await row.boundingBox())?.y).toBeCloseTo(before?.y ?? 0, -1);
});

test("going back shows the row that was opened, and brackets follow the filter", async ({
  machine,
  page,
}) => {
  for (let n = 0; n < 160; n++) {
    const transcript = machine.transcript();
    transcript.time = new Date(Date.now() - (n + 1) * 1000);
    transcript.prompt(`${n % 2 ? "odd" : "even"} ${n}`).answer("Done.");
  }
  await machine.start();
  await page.goto(`${machine.signInLink}/?q=odd`);
  await page.getByRole("button", { name: "Show more" }).click();
  const row = page.getByRole("link", { name: "odd 121", exact: true });
  await row.click();
  await expect(heading(page)).toHaveText("odd 121");
  await page.keyboard.press("]");
  await expect(heading(page)).toHaveText("odd 123");
  await page.goBack();
  await page.goBack();
  await expect(row).toBeInViewport();
  await expect(row).toBeFocused();
});

test("going back finds the end that was being followed, and the place in a feed", async ({
  machine,
  page,
}) => {
  machine.transcript("s").promptAll(numberedPrompts(0, 70));
  machine.run("workspace add shop --cwd /home/dev/shop");
  await machine.start();
  const entry = (n: number) => page.locator(`.entry[data-n='${n}']`);
  const leaveAndReturn = async () => {
    await page.keyboard.press("b");
    await expect(page.locator(".session")).toBeVisible();
    await page.goBack();
  };
  await page.goto(`${machine.signInLink}/t/s?n=5`);
  await page.locator("[data-latest]").click();
  await expect(entry(69)).toBeInViewport();
  await leaveAndReturn();
  await expect(entry(69)).toBeInViewport();

  await page.goto(`${machine.url}/#/w/shop`);
  await expect(page.locator(".session-heading")).toBeAttached();
  await expect(entry(69)).toBeInViewport();
  await entry(20).evaluate((row) => row.scrollIntoView());
  await expect(page.locator("[data-latest]")).toBeVisible();
  await leaveAndReturn();
  await expect(entry(22)).toBeInViewport();
});

test("a shared link survives signing in, in the same tab or in a new one", async ({
  machine,
  page,
  context,
}) => {
  machine.transcript("s").promptAll(numberedPrompts(0, 200));
  await machine.start();
  await page.goto(`${machine.url}/#/t/s?n=7`);
  await page.getByRole("link", { name: "Sign in", exact: true }).click();
  await page.getByLabel("Token").fill(machine.run("token create --role read"));
  await page.keyboard.press("Enter");
  await expect(page.locator(".target")).toContainText("prompt 7");

  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByText("Cannot show this transcript")).toBeVisible();
  await page.goto(`${machine.url}/#/t/s?n=9`);
  await expect
    .poll(() => page.evaluate(() => localStorage.getItem("loggia.returnPage")))
    .toContain("n=9");
  const tab = await context.newPage();
  await tab.goto(machine.signInLink);
  await expect(tab.locator(".target")).toContainText("prompt 9");
});

test("Enter opens the hit of what was just typed, and a search can be narrowed", async ({
  machine,
  page,
}) => {
  machine.transcript("a").prompt("apples", "shared word").answer("shared reply");
  machine.transcript("b").prompt("bananas", ...Array(50).fill("shared word"));
  await machine.start();
  await page.goto(machine.signInLink);
  await page.getByRole("button", { name: "Search (Ctrl K)" }).click();
  const words = page.getByLabel("Words to find");
  const hits = page.getByRole("listbox").getByRole("option");
  await words.fill("shared");
  await expect(hits).toHaveCount(40);
  await page.getByRole("button", { name: "Search further" }).click();
  await expect(hits).toHaveCount(52);
  await words.fill("apples");
  await words.press("Enter");
  await expect(heading(page)).toHaveText("apples");

  await page.getByRole("button", { name: "Find in this session" }).click();
  await words.fill("shared");
  await expect(hits).toHaveCount(2);
  await page.getByLabel("Type of entry").selectOption("Replies");
  await expect(hits).toHaveText([/shared reply/]);
});
