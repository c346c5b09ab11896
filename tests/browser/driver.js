// Drives Chromium for the Python tests. Each line of input is a call, {target, method, args}, and
// gets a line with its {result} or {error}.
const readline = require("node:readline");
const { chromium } = require("playwright-core");
const { Wallet } = require("./wallet.js");

const PATIENCE = 60_000;
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

async function main() {
  const browser = await chromium.launch({ executablePath: process.argv[2], args: FLAGS });
  let page, wallet, seen;

  const session = {
    async open(options) {
      await page?.context().close();
      page = await (await browser.newContext(options)).newPage();
      page.setDefaultTimeout(PATIENCE);
      wallet = new Wallet(page);
      seen = { requests: [], errors: [] };
      page.on("request", (request) => seen.requests.push(request.url()));
      page.on("pageerror", (error) => seen.errors.push(String(error)));
      page.on("console", (message) => {
        if (message.text().includes("Content Security Policy")) seen.errors.push(message.text());
      });
    },
    seen: () => seen,
    async goto(url) {
      await page.goto(url);
    },
    async screenshot(options) {
      // Hiding the caret takes a style sheet, which the page's policy refuses.
      await page.screenshot({ caret: "initial", ...options });
    },
  };

  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { target, method, args } = JSON.parse(line);
    const named = { session, wallet, page, keyboard: page?.keyboard };
    try {
      const result = await (named[target] ?? page.locator(target))[method](...args);
      console.log(JSON.stringify({ result }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  }
  await browser.close();
}

main();
