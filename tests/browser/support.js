// tests/it/html.rs writes the pages into the working directory, and runs these files there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export const passtat = (...words) =>
  JSON.parse(execFileSync("passtat", [...words, "--format", "json"], { maxBuffer: 2 ** 30, stdio: "pipe" }));

/** Runs each case on a fresh page of `file`. An error in the page, or a request to a server, fails it. */
export function cases(file, named, options = {}) {
  test(file, async (suite) => {
    const browser = await chromium.launch({ executablePath });
    for (const [name, run] of Object.entries(named)) {
      await suite.test(name, async () => {
        const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
        const faults = [];
        page.on("pageerror", (error) => faults.push(error.stack));
        page.on("request", (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()));
        page.setDefaultTimeout(30_000);
        await page.goto(`file://${process.cwd()}/${file}`);
        await run(page).finally(() => assert.deepEqual(faults, []));
        await page.close();
      });
    }
    await browser.close();
  });
}

export const texts = (page, selector) => page.locator(selector).allTextContents();

export const names = (page, table) => texts(page, `#${table} tbody td:first-child`);

export const subject = (page) => page.locator(".subject span").textContent();

/** Clicks, and waits until the page has drawn what the link leads to. */
export async function follow(page, link) {
  const before = await page.locator("main > *").first().elementHandle();
  await link.click();
  await page.waitForFunction((old) => !old.isConnected, before);
}

export const tab = (page, name) => follow(page, page.locator("nav").getByText(name, { exact: true }));

export const open = (page, table, text) => follow(page, page.locator(`#${table} tbody a`, { hasText: text }).first());

/** How many rows a table has, on show or not. */
export async function rowCount(page, table) {
  const more = page.locator(`#${table} .more`);
  const left = (await more.isVisible()) ? Number((await more.textContent()).replace(/\D/g, "")) : 0;
  return left + (await page.locator(`#${table} tbody tr`).count());
}

export const cellsTotal = (page, chart) =>
  page
    .locator(`#${chart} .map > a`)
    .evaluateAll((cells) => cells.reduce((sum, it) => sum + Number(it.dataset.value), 0));
