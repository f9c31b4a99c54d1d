// The report of a real C++ build.

import assert from "node:assert/strict";
import { cases, cellsTotal, follow, names, open, passtat, rowCount, subject, tab, texts } from "./support.js";

const report = passtat("report");
const ODD = "</script><!--<script><img src=x onerror=alert(1)>";
const firstLink = (page, table) => follow(page, page.locator(`#${table} tbody a`).first());

async function everyView(page, check) {
  for (const name of await texts(page, "nav a")) {
    await tab(page, name);
    await check(name);
    const link = page.locator("table.list tbody a").first();
    if (await link.count()) await follow(page, link).then(() => check(`the first of ${name}`));
  }
}

cases("report.html", {
  async "it opens on the warnings, the bar, the findings and a chart"(page) {
    await page.setViewportSize({ width: 1280, height: 800 });
    const text = await texts(page, "main, footer").then((all) => all.join(""));
    assert.match(text, /^Warning: .*cut-statistics\.log.*Recorded in passtat-out: 5 logs.*from clang/s);
    const { findings } = passtat("explain");
    assert.equal(await page.locator(".card").count(), findings.length);
    for (const part of [".split", "#treemap .map a", ...(findings.length ? [".card"] : [])]) {
      assert((await page.locator(part).first().boundingBox()).y < 500, part);
    }
    await everyView(page, async (view) => assert.doesNotMatch(await page.locator("main").textContent(), /`/, view));
  },

  async "a sent link opens at its table, where lines sort as numbers"(page) {
    await page.goto(`${page.url()}#view=bytes&lines.sort=line&lines.filter=indexgenerator&lines.rows=999`);
    await page.reload();
    assert(Math.abs((await page.locator("#lines").boundingBox()).y) < 50);
    const lines = (await names(page, "lines")).filter((it) => it.includes("indexgenerator"));
    const numbers = lines.map((it) => Number(it.split(":")[1]));
    assert(numbers[0] < 100 && numbers.at(-1) > 100);
    assert.deepEqual(
      numbers,
      numbers.toSorted((a, b) => a - b),
    );
  },

  async "a filter finds an instance, and a template has only its own functions"(page) {
    await tab(page, "Functions");
    await page.fill("#functions input", "doubled<long>");
    assert.equal(await rowCount(page, "functions"), 1);
    assert.equal(
      await page.evaluate('bareName("std::map<int, a<b>>::operator[](int const&)")'),
      "std::map::operator[]",
    );
  },

  async "a target leads to a directory, a file, a function, a pass and back"(page) {
    await tab(page, "Targets");
    await open(page, "targets", "mesh");
    await open(page, "files", "lib/indexgenerator.cpp");
    await follow(page, page.locator("dd a", { hasText: /^lib$/ }));
    assert.equal(await rowCount(page, "files"), 3);
    await open(page, "files", "indexgenerator.cpp");
    const own = passtat("report", "--file", "indexgenerator.cpp");
    assert.equal(await rowCount(page, "functions"), own.functions.length);
    assert.equal(await rowCount(page, "passes"), own.passes.length);
    await firstLink(page, "functions");
    assert.equal(await subject(page), own.functions[0].function);
    assert.match(await page.locator("dl").textContent(), /defined at.*\.(cpp|h):\d+/);
    assert((await page.locator("#curve .track").count()) > 3);
    const pass = (await names(page, "passes"))[0];
    await firstLink(page, "passes");
    assert.equal(await subject(page), pass);
    await page.goBack();
    assert.equal(await subject(page), own.functions[0].function);
    await page.goForward();
    await page.reload();
    assert.equal(await subject(page), pass);
  },

  async "a template's function has its instances by their whole names, and their bytes"(page) {
    await tab(page, "Functions");
    await page.fill("#functions input", "doubled");
    await firstLink(page, "functions");
    const instances = (await names(page, "instances")).sort();
    assert.deepEqual(instances, ["doubled<int>(int)", "doubled<long>(long)"]);
    const { bytes } = passtat("size", "--function", "doubled").symbols[0];
    assert((await page.locator("dl").textContent()).includes(`bytes${bytes}`));
  },

  async "a header has what includes it and what it includes, and a template its lines"(page) {
    await tab(page, "Headers");
    await open(page, "headers", "<map>");
    assert.deepEqual(await names(page, "includers"), ["app/main.cpp"]);
    assert((await names(page, "headers")).includes("<bits/stl_tree.h>"));
    await tab(page, "Headers");
    await page.locator("#includes .below a", { hasText: "<map>" }).click();
    assert((await texts(page, "#includes .below a")).includes("<bits/stl_tree.h>"));
    await tab(page, "Templates");
    await firstLink(page, "templates");
    assert.equal(await subject(page), report.templates[0].template);
    assert((await rowCount(page, "requests")) > 0);
  },

  async "a sort and a filter have an address, and the total follows the filter"(page) {
    await tab(page, "Files");
    await page.locator("#files th button", { hasText: /^file$/ }).click();
    await page.fill("#files input", "  .CPP   lib/ ");
    const matching = report.files.filter((row) => row.file.startsWith("lib/"));
    const seen = async () => [await names(page, "files"), (await texts(page, "#files tfoot td")).at(-2)];
    const after = matching.reduce((sum, row) => sum + row.instructions_after, 0);
    const expected = [matching.map((row) => row.file).sort(), after.toLocaleString("en")];
    assert.deepEqual(await seen(), expected);
    await page.reload();
    assert.deepEqual(await seen(), expected);
    await page.fill("#files input", "no such file");
    assert.match(await page.locator("#files [role=status]").textContent(), /Nothing matches/);
    await page.goBack();
    assert.deepEqual(await seen(), expected);
  },

  async "each treemap adds up to its headline, and zooms to the cell that was clicked"(page) {
    const inFunctions = report.functions.reduce((sum, row) => sum + row.cpu_time_ns, 0);
    const totals = { "by pass": report.cpu_time_ns, "by file": report.cpu_time_ns, "by function": inFunctions };
    for (const [way, total] of Object.entries(totals)) {
      await page.locator("#treemap .choices").getByText(way).click();
      assert.equal(await cellsTotal(page, "treemap"), total, way);
    }
    await page.locator("#treemap .choices").getByText("by file").click();
    const cell = page.locator('#treemap .parts a[data-tip^="indexgenerator.cpp:"]');
    const value = Number(await cell.getAttribute("data-value"));
    await cell.focus();
    assert.match(await page.locator("#tip").innerText(), /^indexgenerator\.cpp: .*%$/);
    await cell.click();
    await page.reload();
    assert.match(await page.locator("#treemap .trail").textContent(), /All compiles › lib › indexgenerator\.cpp: /);
    assert.equal(await cellsTotal(page, "treemap"), value);
    await page.goBack();
    assert.equal(await cellsTotal(page, "treemap"), report.cpu_time_ns);
    await tab(page, "Bytes");
    assert.equal(await cellsTotal(page, "map"), passtat("size").bytes);
  },

  async "a label keeps its telling end"(page) {
    const fit = (name, room) => page.evaluate(`fitted(${JSON.stringify(name)}, ${room})`);
    assert.equal(await fit("outer::Inner<a::b>::parse(std::string const&)", 26), "outer::Inner<a::b>::parse");
    assert.equal(await fit("outer::Inner<a::b>::parse(std::string const&)", 12), "…parse");
    assert.equal(await fit("src/deep/down/file.cpp", 15), "…down/file.cpp");
    assert.equal(await fit("(anonymous namespace)::Less::operator()(int, int)", 20), "…Less::operator()");
  },

  async "the timeline leads to a step, and the flame graph zooms"(page) {
    await tab(page, "Timeline");
    await page.getByText("Zoom in").click();
    assert.match(page.url(), /timeline=\d+&timeline=\d+/);
    await page.goBack();
    await follow(page, page.locator('#timeline a[data-tip*="main.o"]'));
    assert.match(await page.locator("dl").textContent(), /peak memory.*app\/main\.cpp/);
    await tab(page, "Flame graph");
    await page.locator('#flames .map a[data-tip^="(front end)"]').click();
    assert.match(await page.locator("#flames .map").textContent(), /Parse/);
    assert.doesNotMatch(await page.locator("#flames .map").textContent(), /cc1_main/);
    await page.fill("#flames input", "parseast");
    assert.match(await page.locator("#flames .trail").textContent(), /“parseast” has [1-9]/);
    await page.locator("#flames .choices").getByText("inverted").click();
    const { stacks } = passtat("report", "--by", "stack");
    const whole = await page.evaluate("flameRoots().inverted().value");
    assert.equal(
      whole,
      stacks.reduce((sum, row) => sum + row.cpu_time_ns, 0),
    );
  },

  async "the heat map has a legend, and says what it leaves out"(page) {
    await tab(page, "Instructions");
    assert.match(
      await page.locator("#heat").textContent(),
      /Instructions removed -.* added.*leaves out \d+ of the \d+/,
    );
    for (const table of ["opcodes", "inlined", "origins", "hoisting"]) assert((await rowCount(page, table)) > 0);
  },

  async "a name stays text, and selecting it changes nothing"(page) {
    await tab(page, "Functions");
    await page.fill("#functions input", "onerror");
    await firstLink(page, "functions");
    await page.locator(".subject span").click({ clickCount: 3 });
    assert.equal((await page.evaluate(() => getSelection().toString())).trim(), ODD);
    assert.deepEqual([await subject(page), await page.locator("img").count()], [ODD, 0]);
  },

  async "the keyboard reaches a tab, a filter, a row and a cell"(page) {
    const tabTo = async (selector) => {
      for (let presses = 0; !(await page.evaluate((it) => document.activeElement.matches(it), selector)); presses++) {
        assert(presses < 60, selector);
        await page.keyboard.press("Tab");
      }
    };
    await tabTo("#treemap .map a");
    await page.keyboard.press("Enter");
    assert.match(await page.locator("#treemap .trail").textContent(), /›/);
    await page.locator("#theme").focus();
    await tabTo('nav a[href$="files"]');
    await page.keyboard.press("Enter");
    await tabTo("#files input");
    await page.keyboard.type("main");
    await tabTo("#files tbody a");
    await page.keyboard.press("Enter");
    assert.equal(await subject(page), "app/main.cpp");
  },

  async "the chosen theme outlasts a reload"(page) {
    await page.click("#theme");
    await page.reload();
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(21, 24, 29)");
  },

  async "an address of nothing says so"(page) {
    for (const hash of ["view=file&name=gone.c", "view=constructor", "view=files&files.sort=x&files.rows=y"]) {
      await page.goto(`${page.url().split("#")[0]}#${hash}`);
      assert.match(await page.locator("main").textContent(), hash.includes("sort") ? /main\.cpp/ : /This page has no/);
    }
  },
});

cases(
  "report.html",
  {
    async "on a dark phone every view fits, with each name beside its figure"(page) {
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(21, 24, 29)");
      await everyView(page, async (view) => {
        const faults = await page.evaluate(() => {
          const rows = [...document.querySelectorAll("table.list tbody tr:has(.leading)")].filter((row) => {
            const [name, figure] = [row.firstChild, row.querySelector(".leading")].map((it) =>
              it.getBoundingClientRect(),
            );
            return figure.right > innerWidth || Math.abs(figure.top - name.top) > 4;
          });
          return [document.documentElement.scrollWidth > innerWidth, rows.length];
        });
        assert.deepEqual(faults, [false, 0], view);
      });
    },
  },
  { viewport: { width: 390, height: 800 }, colorScheme: "dark" },
);

for (const file of ["pass.html", "function.html", "by.html", "top.html"]) {
  cases(file, {
    async "a narrowed page says so, and its views have all that it let through"(page) {
      const filter = { "pass.html": "--pass InstCombinePass", "function.html": "--function doubled" }[file];
      assert((await page.locator("body").innerText()).includes(filter ?? "Recorded in"));
      await everyView(page, async (view) => assert(!(await texts(page, "main p")).includes("None."), view));
      await tab(page, "Functions");
      assert.equal(await page.locator("#narrowing").count(), filter ? 1 : 0);
      assert.equal(
        await rowCount(page, "functions"),
        passtat("report", ...(filter?.split(" ") ?? [])).functions.length,
      );
    },
  });
}

cases("pass.html", {
  async "one pass's time on a file's functions claims no size for them"(page) {
    await tab(page, "Files");
    await firstLink(page, "files");
    assert((await rowCount(page, "functions")) > 0 && !(await texts(page, "#functions th")).includes("IR before"));
  },
});

cases("top.html", {
  async "--top shortens a table, and keeps its rows"(page) {
    assert.deepEqual([(await names(page, "passes")).length, await rowCount(page, "passes")], [1, report.passes.length]);
  },
});

cases("stack.html", {
  async "--by stack opens on the flame graph, and keeps the tabs"(page) {
    assert((await rowCount(page, "stacks")) > 0);
    await tab(page, "Files");
    assert.equal(await rowCount(page, "files"), report.files.length);
  },
});

cases("size.html", {
  async "the treemap of size has all the bytes"(page) {
    assert.equal(await cellsTotal(page, "map"), passtat("size").bytes);
  },
});
