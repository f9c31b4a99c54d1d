// Opens the pages that are named after this script in Firefox, and each of their tabs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import puppeteer from "puppeteer-core";

const executablePath = execFileSync("sh", ["-c", "command -v firefox-esr"], { encoding: "utf8" }).trim();
const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
try {
  for (const file of process.argv.slice(2)) {
    const [page, faults] = [await browser.newPage(), []];
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(`file://${process.cwd()}/${file}`, { timeout: 120_000 });
    const tabs = await page.$$eval("nav a", (links) => links.map((link) => link.hash));
    for (const hash of ["", ...tabs]) {
      const drawn = await page.evaluate((address) => {
        history.pushState(null, "", address);
        dispatchEvent(new PopStateEvent("popstate"));
        return document.querySelectorAll("main tbody tr, main .map a").length;
      }, hash);
      assert(drawn > 0, `${file}${hash} shows nothing`);
    }
    assert.deepEqual(faults, [], file);
  }
} finally {
  await browser.close();
}
