// Allows a request in the dashboard. It is run as `allow.cjs PLAYWRIGHT CHROMIUM LINK TEXT`.
const [playwright, executablePath, link, text] = process.argv.slice(2);

async function main() {
  const browser = await require(playwright).chromium.launch({ executablePath });
  const page = await browser.newPage();
  try {
    await page.goto(link);
    const request = page.getByRole("group", { name: "Request", exact: true }).filter({ hasText: text });
    // The button is disabled at first, and a click waits until it is enabled.
    await request.getByRole("button", { name: "Allow", exact: true }).click();
    await request.waitFor({ state: "hidden" });
  } catch (error) {
    console.error(`${error.message}\nThe page showed:\n${await page.locator("body").ariaSnapshot()}`);
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
}

main();
