// Opens a page in headless Chromium, runs the steps on stdin, and prints what they return and all else that happened.
const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function main([file, options]) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  const page = await browser.newPage({ ...JSON.parse(options), permissions: ["clipboard-read", "clipboard-write"] });
  const [url, incidents] = [pathToFileURL(file).href, []];
  page.on("request", (request) => request.url() === url || incidents.push(`request: ${request.url()}`));
  page.on("console", (message) => incidents.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => incidents.push(`error: ${error}`));
  page.on("dialog", (dialog) => incidents.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  await page.goto(url);

  const rules = () => page.locator("#rules tbody tr:visible td:nth-child(3)").allTextContents();
  const steps = new main.constructor("page", "rules", readFileSync(0, "utf8"));
  process.stdout.write(JSON.stringify({ result: await steps(page, rules), incidents }));
  await browser.close();
}

main(process.argv.slice(2));
