// Browser tests of reviewing a session: diffs, changes, file history, conflicts, prices and search.

import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";

import { signInWithToken, test } from "./fixtures";
import type { Machine } from "./machine";
import { CWD, numberedPrompts } from "./transcriptFile";

const CART = `${CWD}/src/cart.rs`;
/** Its list price is $3 for a million input tokens. */
const SONNET = "claude-sonnet-4-5-20250929";

const rail = (page: Page) => page.getByRole("complementary", { name: "Outline" });
const addedLines = (page: Page) => page.locator(".added .line-text");
const minutesAgo = (minutes: number) => new Date(Date.now() - minutes * 60_000);

function writeCodexPatch(machine: Machine, id: string, patch: string[]) {
  const input = ["*** Begin Patch", ...patch, "*** End Patch"].join("\n");
  const timestamp = new Date().toISOString();
  const records = [
    ["session_meta", { id, timestamp, cwd: CWD }],
    ["response_item", { type: "custom_tool_call", call_id: "c", name: "apply_patch", input }],
    ["response_item", { type: "custom_tool_call_output", call_id: "c", output: "Success." }],
  ];
  const lines = records.map(
    ([type, payload]) => `${JSON.stringify({ timestamp, type, payload })}\n`,
  );
  const folder = `${machine.home}/.codex/sessions/2026/01/02`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/rollout-2026-01-02T03-04-05-${id}.jsonl`, lines.join(""));
}

async function openSearch(page: Page, text: string) {
  await page.getByRole("button", { name: "Search (Ctrl K)" }).click();
  await page.getByLabel("Words to find").fill(text);
  return page.getByRole("dialog").getByRole("status");
}

test("a diff shows what the harness did, and says what is unknown", async ({ machine, page }) => {
  const lines = [" first", "-check", "-old", "+new"];
  const structuredPatch = [{ oldStart: 9, oldLines: 3, newStart: 9, newLines: 2, lines }];
  machine
    .transcript("s")
    .prompt("go")
    .recordedCall(
      "Write",
      { file_path: CART, content: "first\nnew\n" },
      { type: "update", filePath: CART, structuredPatch },
    )
    .call("Write", { file_path: `${CWD}/notes.txt`, content: "a\nb\n" }, "ok")
    .call("Edit", { file_path: `${CWD}/no.rs`, old_string: "a", new_string: "b" }, "not found", {
      failed: true,
    })
    .call("Write", { file_path: `${CWD}/big.txt`, content: "a line\n".repeat(60_000) }, "ok");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  const open = async (file: string) => {
    const call = page.locator(".call", { hasText: file });
    await call.locator("summary").click();
    return call;
  };
  await expect(page.locator("summary .diff-stat")).toHaveText(["+1 −2", "+2 −?", "+60000 −?"]);
  await expect(rail(page).locator(".edited-file")).toHaveText([
    /cart.rs.*\+1 −2/,
    /notes.txt.*\+2 −\?/,
    /big.txt/,
  ]);

  const recorded = await open("cart.rs");
  await expect(recorded.locator(".line-text")).toHaveText(["first", "check", "old", "new"]);
  await expect(recorded.locator(".line-number")).toHaveText([
    "9",
    "9",
    "10",
    "",
    "11",
    "",
    "",
    "10",
  ]);
  await expect(await open("notes.txt")).toContainText("old content unknown");
  await expect(await open("no.rs")).toContainText("this edit was not made");
  const big = await open("big.txt");
  await expect(big).toContainText("This diff was shortened");
  await big.getByRole("button", { name: "Load all" }).click();
  await expect(big.getByRole("button", { name: "Show more" })).toContainText("59,600 lines left");
  await expect(big).not.toContainText("This diff was shortened");
});

test("a patch of several files shows each with its own counts", async ({ machine, page }) => {
  const id = "01990000-0000-7000-8000-000000000001";
  writeCodexPatch(machine, id, [
    ...["*** Add File: new.rs", "+one", "+two"],
    ...["*** Update File: src/cart.rs", "@@ fn total()", "-old", "+new"],
    "*** Delete File: gone.rs",
  ]);
  await machine.start();
  await page.goto(`${machine.signInLink}/t/${id}`);
  await page.locator("summary", { hasText: "3 files" }).click();
  await expect(page.locator(".diff figcaption")).toHaveText([
    /new.rs.*created.*\+2 −0/,
    /src\/cart.rs\+1 −1/,
    /gone.rs.*deleted.*old content unknown.*\+0 −\?/,
  ]);
  const updated = page.locator(".diff").nth(1);
  await expect(updated.locator(".lines > div")).toHaveText(["⋯ fn total()", "-old", "+new"]);
  await updated.getByRole("link", { name: "src/cart.rs" }).click();
  await expect(page.getByLabel("Path")).toHaveValue(CART);
  await expect(addedLines(page)).toHaveText(["new"]);
});

test("the outline covers the whole session, follows it, and reports a failure", async ({
  machine,
  page,
}) => {
  const transcript = machine.transcript("s").prompt("go").edit(CART, "a", "b");
  transcript.promptAll(numberedPrompts(0, 1000));
  await machine.start();
  await page.route("**/outline", (route) => route.abort());
  await page.goto(`${machine.signInLink}/t/s`);
  await expect(rail(page)).toContainText("Cannot load the outline.");
  await expect(rail(page)).not.toContainText("Edited files");

  await page.unroute("**/outline");
  await expect(rail(page).locator(".diff-stat")).toHaveText(["+1 −1"]);
  await expect(rail(page).getByRole("heading", { name: "Prompts 1001" })).toBeVisible();
  transcript.edit(CART, "b", "c\nd");
  await rail(page).getByRole("link", { name: "+3 −2" }).click();
  await expect(page.locator(".target .added")).toHaveText("+b");
  await rail(page).getByRole("link", { name: "cart.rs" }).click();
  await expect(addedLines(page)).toHaveText(["c", "d", "b"]);
});

test("a linked entry is dimmed if a much later prompt abandoned it", async ({ machine, page }) => {
  const transcript = machine.transcript("s").prompt("go").answer("Done.");
  const rewindPoint = transcript.lastUuid;
  transcript.promptAll(numberedPrompts(0, 500));
  transcript.lastUuid = rewindPoint;
  transcript.prompt("afresh");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s?n=10`);
  await expect(page.locator(".target.abandoned")).toContainText("prompt 8");
});

test("a session's changes and its export include its subagents", async ({ machine, page }) => {
  const markup = `<img src=x onerror="window.ran=1">`;
  const transcript = machine.transcript("s");
  transcript.time = minutesAgo(9);
  transcript.prompt("count up");
  for (let n = 0; n < 200; n++) transcript.edit(`${CWD}/tally.txt`, `${n}`, `${n + 1}`);
  transcript.time = undefined;
  transcript.prompt(markup).edit(`${CWD}/${markup}`, "a", markup);
  machine.transcript("s", "s/subagents/agent-a.jsonl").prompt("the errand").edit(CART, "a", "b");
  await machine.start();
  await page.goto(`${machine.signInLink}/t/s`);
  await page.getByRole("link", { name: "Changes" }).click();
  const heading = page.locator(".changes h2");
  await expect(heading).toHaveText("The newest 200 edits to 3 files +200 −200");
  await page.getByRole("button", { name: "Load earlier edits" }).click();
  await expect(heading).toHaveText("202 edits to 3 files +202 −202");
  await expect(page.locator(".changed-file .path")).toHaveText([
    markup,
    "src/cart.rs",
    "tally.txt",
  ]);
  await expect(page.locator(".edit .prompt").first()).toHaveText(markup);
  await expect(addedLines(page).first()).toHaveText(markup);
  await expect(addedLines(page).last()).toHaveText("200");
  await expect(page.locator("main img")).toHaveCount(0);

  transcript.edit(`${CWD}/later.txt`, "a", "b");
  await expect(page.getByText("The session has new entries.")).toBeVisible();
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect(heading).toContainText("4 files");

  for (const [label, hasSubagent] of [
    ["Markdown", false],
    ["Markdown with subagents", true],
  ] as const) {
    const download = page.waitForEvent("download");
    await page.locator(".menu summary").click();
    await page.getByRole("button", { name: label, exact: true }).click();
    const text = readFileSync(await (await download).path(), "utf8");
    expect(text.includes("the errand")).toBe(hasSubagent);
  }
  await expect(page.locator(".menu button", { hasText: "ATIF" })).toHaveText(["ATIF"]);

  await page.getByRole("link", { name: "Subagent: the errand" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("the errand");
  await expect(page.locator(".target .added")).toHaveText("+b");
});

test("a file's history merges a node's workspaces in order, page by page", async ({
  machine,
  otherMachine,
  page,
}) => {
  const own = machine.transcript().prompt("own work");
  const pushed = otherMachine.transcript().prompt("pushed work");
  pushed.cwd = `${CWD}/.claude/worktrees/qty`;
  for (let n = 0; n < 25; n++) {
    own.time = minutesAgo(100 - n);
    own.edit(CART, "old", `own ${n}`);
  }
  pushed.time = minutesAgo(200);
  pushed.edit(`${pushed.cwd}/src/cart.rs`, "old", "pushed");
  const LOGGIA_TOKEN = machine.run("workspace add ci --push");
  await machine.start();
  otherMachine.run(`push --join ${machine.url} --workspace ci --all`, { LOGGIA_TOKEN });
  await page.goto(machine.signInLink);
  await page.getByRole("link", { name: "Files" }).click();
  await expect(page.getByText("shell commands are not seen")).toBeVisible();
  const show = async (path: string) => {
    await page.getByLabel("Path").fill(path);
    await page.keyboard.press("Enter");
  };
  await show("cart.rs");
  await expect(page.locator(".notice")).toContainText("Give an absolute path");
  await show("/elsewhere");
  await expect(page.locator(".notice h2")).toHaveText("No edits");

  await show(CART);
  const newestFirst = Array.from({ length: 25 }, (_, n) => `own ${24 - n}`);
  await expect(addedLines(page)).toHaveText(newestFirst.slice(0, 20));
  await page.getByRole("button", { name: "Show more" }).click();
  await expect(addedLines(page)).toHaveText([...newestFirst, "pushed"]);
  await page.getByLabel("workspace").selectOption("ci");
  await expect(page.locator(".edit .prompt")).toHaveText(["pushed work"]);
  await page.getByRole("link", { name: "pushed work · ci" }).click();
  await expect(page.locator(".target .added")).toHaveText("+pushed");
});

test("a gateway's file history covers its fleet, and names a node that is down", async ({
  machine,
  otherMachine,
  thirdMachine,
  page,
}) => {
  const earlier = otherMachine.transcript();
  earlier.time = minutesAgo(1);
  earlier.prompt("east work").edit(CART, "a", "east");
  thirdMachine.transcript().prompt("west work").edit(CART, "a", "west");
  await machine.start("gateway");
  for (const [id, node] of Object.entries({ east: otherMachine, west: thirdMachine })) {
    const LOGGIA_TOKEN = machine.run(`workspace add ${id}`);
    await node.start(`serve --join ${machine.url} --workspace ${id} --all`, { LOGGIA_TOKEN });
    await expect.poll(() => machine.run("workspace list")).toContain(node.url);
  }
  const token = machine.run("token create --role read");
  await signInWithToken(page, `${machine.url}/#/history?path=${CWD}/src`, token);
  await expect(page.locator(".edit .prompt")).toHaveText(["west work", "east work"]);
  await thirdMachine.stop();
  await page.reload();
  await expect(page.locator(".banner")).toHaveText("No answer from west.");
  await expect(addedLines(page)).toHaveText(["east"]);
});

test("the board and usage show projects, prices and conflicts", async ({ machine, page }) => {
  const start = (title: string, cwd: string) => {
    const transcript = machine.transcript(title);
    transcript.cwd = cwd;
    return transcript.prompt(title);
  };
  start("one", "/client-a/app").edit("/client-a/app/x.rs", "a", "b").spend(SONNET, 100_000);
  start("two", "/client-a/app").edit("/client-a/app/x.rs", "b", "c").spend(SONNET, 50_000);
  start("three", "/client-a/app/.claude/worktrees/qty").spend("home-made", 7000);
  start("four", "/client-b/app").spend(SONNET, 10_000).spend("home-made", 1000);
  await machine.start();
  await page.goto(machine.signInLink);
  const row = (title: string) =>
    page.locator(".session", { has: page.locator(`.title:text-is("${title}")`) });
  await expect(row("one").locator(".cost")).toHaveText("$0.30 list price");
  await expect(row("four").locator(".price")).toHaveText("$0.03+");
  await expect(row("three").locator(".cost")).toBeEmpty();
  await expect(row("one").locator(".conflicts")).toHaveText("Conflict: x.rs also edited by two");
  await expect(page.locator(".conflicts")).toHaveCount(2);
  expect((await new AxeBuilder({ page }).setLegacyMode().analyze()).violations).toEqual([]);

  await page.getByLabel("group").selectOption("Group by project");
  await expect(page.getByRole("region", { name: "client-a/app" }).locator(".session")).toHaveCount(
    3,
  );
  await page.getByLabel("project").selectOption({ label: "client-b/app" });
  await expect(page.locator(".session .title")).toHaveText(["four"]);
  await page.getByLabel("project").selectOption({ label: "client-a/app" });
  await row("one").getByRole("link", { name: "two" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("two");
  await expect(page.locator("header.heading")).toContainText("$0.15 list price");
  await expect(page.locator(".conflicts")).toHaveText("Conflict: x.rs also edited by one");

  await page.getByRole("link", { name: "Usage" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(
    "168K tokens · $0.48+ at list prices",
  );
  await expect(page.locator(".banner")).toContainText("No price is known for home-made.");
  const tables = {
    model: { [SONNET]: "$0.48", "home-made": "unknown" },
    project: { "/client-a/app": "$0.45+", "/client-b/app": "$0.03+" },
    day: { "-": "$0.48+" },
    session: { one: "$0.30", two: "$0.15", four: "$0.03+", three: "unknown" },
  };
  for (const [by, prices] of Object.entries(tables)) {
    await page.getByLabel("by").selectOption(by);
    await expect(page.locator("td:first-child")).toContainText(Object.keys(prices));
    await expect(page.locator("td:last-child")).toHaveText(Object.values(prices));
  }
  await page.getByRole("link", { name: "four" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("four");
});

test("search takes prefixes and regular expressions, and finds errors", async ({
  machine,
  page,
}) => {
  const content = [{ type: "text", text: "API Error: 400 overloaded" }];
  machine
    .transcript()
    .prompt("go", "a zebra crossing")
    .append("assistant", { content }, { isApiErrorMessage: true });
  await machine.start();
  await page.goto(machine.signInLink);
  const status = await openSearch(page, "zeb cross");
  const hits = page.getByRole("listbox").getByRole("option");
  await expect(hits).toContainText(["a zebra crossing"]);

  await page.getByRole("switch", { name: "Regex" }).check();
  await expect(status).toHaveText("Nothing matches.");
  await page.getByLabel("Words to find").fill("Error: \\d+");
  await expect(page.locator("mark")).toHaveText(["Error: 400"]);
  await expect(hits).toContainText(["· error or output ·"]);
  await page.getByLabel("Words to find").fill("a(");
  await expect(status).toContainText("not a valid regular expression: unclosed group");
  await expect(hits).toHaveCount(0);
});

test("a search that was cut short can go on", async ({ machine, page }) => {
  machine.transcript().prompt("go", "the oldest needle", ...Array(40).fill("a needle"));
  await machine.start();
  // Emptying the first page gives what a search that ran out of time would.
  await page.route(/\/search\?(?!.*after=)/, async (route) => {
    const answer = await (await route.fetch()).json();
    await route.fulfill({ json: { ...answer, hits: [] } });
  });
  await page.goto(machine.signInLink);
  const status = await openSearch(page, "needle");
  await expect(status).toHaveText("The search was cut short before it had read everything.");
  await page.getByRole("button", { name: "Search further" }).click();
  await expect(page.getByRole("listbox").getByRole("option")).toContainText(["the oldest needle"]);
  await expect(page.getByRole("button", { name: "Search further" })).toHaveCount(0);
});

test("a node that cannot match prefixes is searched for whole words", async ({
  machine,
  otherMachine,
  page,
}) => {
  otherMachine.transcript().prompt("go", "a needle");
  const LOGGIA_TOKEN = machine.run("workspace add old --push");
  await machine.start("gateway");
  otherMachine.run(`push --join ${machine.url} --workspace old --all`, { LOGGIA_TOKEN });
  // This is how a gateway answers for a node of release 0.1.0.
  await page.route(/\/search\?.*match=(prefix|regex)/, (route) =>
    route.fulfill({ json: { hits: [], indexing: false, unreachable: ["old"] } }),
  );
  await signInWithToken(page, machine.url, machine.run("token create --role read"));
  const status = await openSearch(page, "needle");
  await expect(page.locator("mark")).toHaveText(["needle"]);
  await expect(status).toBeEmpty();
  await page.getByRole("switch", { name: "Regex" }).check();
  await expect(status).toHaveText("The search is incomplete. No answer from old.");
});
