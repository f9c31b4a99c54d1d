// A build of over 20,000 hotspots, and one that is too large for a page.

import assert from "node:assert/strict";
import { cases, follow, passtat, rowCount, subject, tab } from "./support.js";

const { hotspots } = passtat("report", "some", "--by", "hotspot");

cases("some.html", {
  async "the function of the last hotspot has all of its passes"(page) {
    assert(hotspots.length > 20_000);
    const name = hotspots.at(-1).function;
    await tab(page, "Hotspots");
    assert.equal(await rowCount(page, "hotspots"), hotspots.length);
    await page.fill("#hotspots input", name);
    await follow(page, page.locator("#hotspots tbody").getByText(name, { exact: true }).first());
    assert.equal(await subject(page), name);
    assert.equal(await rowCount(page, "passes"), hotspots.filter((row) => row.function === name).length);
    assert.doesNotMatch(await page.locator("main").textContent(), /leaves out/);
  },
});

cases("many.html", {
  async "a full page has every file and the slowest of the rest, and says what it leaves out"(page) {
    const { files, functions } = passtat("report", "many");
    await tab(page, "Files");
    assert.equal(await rowCount(page, "files"), files.length);
    await follow(page, page.locator("#files tbody a").first());
    assert.match(
      await page.locator("#passes").textContent(),
      /leaves out the entries .* passtat report --file \S+ --by pass/,
    );
    await tab(page, "Functions");
    await follow(page, page.locator("#functions tbody a").first());
    assert.equal(await subject(page), functions[0].function);
    assert((await rowCount(page, "passes")) > 0);
  },
});
