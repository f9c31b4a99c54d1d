// The pages of diff and compare, and that of a build with programs that had no plugin.

import assert from "node:assert/strict";
import { cases, cellsTotal, names, open, subject, tab, texts } from "./support.js";

const lead = (page) => page.locator("main > *").first();
const colour = (page, selector, property) =>
  page
    .locator(selector)
    .first()
    .evaluate((it, name) => getComputedStyle(it)[name], property);

cases("diff.html", {
  async "a diff leads with its verdict, marks what grew, and names the culprit"(page) {
    assert.equal(await lead(page).textContent(), "Broken budgets: instructions<=+0.");
    assert.equal(await lead(page).getAttribute("class"), "verdict bad");
    assert.deepEqual(await texts(page, "#functions .worse td:first-child"), ["grows"]);
    assert.deepEqual((await names(page, "functions")).sort(), ["grows", "shrinks"]);
    const [grew, shrank] = [".grew", ".shrank"].map((it) => colour(page, `#opcodes .bar ${it}`, "backgroundColor"));
    assert.notEqual(await grew, await shrank);
    assert.match(await page.locator("main").textContent(), /(grows|shrinks) in a\.c changed most/);
  },
});

cases("compare.html", {
  async "a comparison leads with its verdict, and its plot follows the theme"(page) {
    assert.match(await lead(page).textContent(), /^Significantly worse: slower time \+/);
    assert.deepEqual(await texts(page, "#projects .worse td:first-child"), ["slower"]);
    const shot = async () =>
      (await page.locator("img").screenshot({ style: "body { background: red }" })).toString("hex");
    const light = await shot();
    assert.equal(await shot(), light);
    await page.click("#theme");
    assert.notEqual(await shot(), light);
  },
});

cases("steps.html", {
  async "the treemap of steps has make and ld beside the compilers"(page) {
    const totals = { "by pass": 3000, "by file": 3000, "by step": 3120 };
    for (const [way, total] of Object.entries(totals)) {
      await page.locator("#treemap .choices").getByText(way).click();
      assert.equal(await cellsTotal(page, "treemap"), total * 1e6, way);
    }
  },
});

cases("gcc.html", {
  async "a compile by gcc has a step and a directory"(page) {
    assert.equal(await cellsTotal(page, "treemap"), 30e6);
    await tab(page, "Directories");
    await open(page, "directories", ".");
    await open(page, "steps", "a.o");
    assert.equal(await subject(page), "a.o");
  },
});
