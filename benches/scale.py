"""How the plugin and the command grow with their input. docs/performance.md has the method."""

import argparse
import os
import re
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simulated
from cases import many_functions, many_loops
from measure import (
    ALL,
    CLANG,
    COUNTING,
    INPUTS,
    PASSTAT,
    cpu_instructions,
    plugin_option,
    print_header,
    print_row,
    reader_usage,
    usage,
)

LINKER = "ld.lld-22"


def growth(directory: Path) -> None:
    print_header("input", "`Overhead`", "log", "extra memory", "extra CPU instructions")
    # clang's own back end runs out of stack on a thousand loops.
    cases: list[tuple[Callable[[int], str], int, list[str]]] = [
        (many_loops, 100, ["-emit-llvm"]),
        (many_functions, 2000, []),
    ]
    for generate, small, options in cases:
        plain = [CLANG, "-O2", "-c", "case.c", *options]
        recorded = [*plain, plugin_option()]
        for count in (small, 10 * small):
            (directory / "case.c").write_text(generate(count))
            logs = directory / f"{generate.__name__}-{count}".replace("_", "-")
            settings = {"PASSTAT_COLLECT": COUNTING, "PASSTAT_DIR": str(logs)}
            peak = min(usage(recorded, directory, settings).peak_bytes for _ in range(3))
            texts = [log.read_text() for log in logs.iterdir()]
            overhead = min(nanoseconds("Overhead", text) for text in texts)
            memory = peak - usage(plain, directory).peak_bytes
            with ThreadPoolExecutor(2) as pool:
                ours, theirs = (
                    pool.submit(cpu_instructions, command, directory, settings)
                    for command in (recorded, plain)
                )
            figures = [f"{overhead / 1e6:.1f} ms", f"{len(texts[0]) / 1e6:.2f} MB", f"{memory / 1e6:.1f} MB"]
            print_row(logs.name, *figures, f"{ours.result() / theirs.result() - 1:+.2%}")


def nanoseconds(timer: str, log: str) -> int:
    """From the log's first line, which leaves out a wait of 0."""
    return sum(map(int, re.findall(rf" {timer}\[ns\]:(\d+)", log.partition("\n")[0])))


def threads(directory: Path) -> None:
    """A ThinLTO link of Lua. strace gives the stack of each wait on a lock."""
    usage([CLANG, "-O2", "-fPIC", "-flto=thin", "-c", *map(str, INPUTS.glob("lua/*.c"))], directory)
    plugin = plugin_option().removeprefix("-fpass-plugin=")
    objects = [path.name for path in directory.glob("*.o")]
    print_header("ThinLTO threads", "`Overhead`, of the optimizer", "waits on a lock", "those in the plugin")
    for jobs in (1, 2, 8):
        link = [LINKER, "-shared", *objects, f"--thinlto-jobs={jobs}", f"--load-pass-plugin={plugin}"]
        usage(link, directory, {"PASSTAT_DIR": f"jobs-{jobs}"})
        texts = [log.read_text() for log in (directory / f"jobs-{jobs}").iterdir()]
        ours, whole = (
            sum(nanoseconds(timer, text) - nanoseconds(wait, text) for text in texts)
            for timer, wait in (("Overhead", "OverheadWait"), ("Time", "Wait"))
        )
        usage(
            ["strace", "-ff", "-k", "-e", "trace=futex", "-e", "signal=none", "-o", f"calls-{jobs}", *link],
            directory,
            {"PASSTAT_COLLECT": COUNTING},
        )
        calls = [
            call for trace in directory.glob(f"calls-{jobs}.*") for call in trace.read_text().split("futex(")
        ]
        waits = [call for call in calls if "FUTEX_WAIT" in call]
        print_row(jobs, f"{ours / whole:.1%}", len(waits), sum(is_ours(wait, plugin) for wait in waits))


def is_ours(stack: str, plugin: str) -> bool:
    """Whether the innermost frame outside the C and C++ libraries is the plugin's."""
    frames = [
        line
        for line in stack.splitlines()
        if line.startswith(" > ") and not re.search(r"/lib(c|stdc\+\+)\.", line)
    ]
    return bool(frames) and plugin in frames[0]


def loading(directory: Path) -> None:
    (directory / "empty.c").touch()
    plain = [CLANG, "-O2", "-c", "empty.c"]
    loaded = [*plain, plugin_option()]
    extras = [usage(loaded, directory).seconds - usage(plain, directory).seconds for _ in range(400)]
    print(f"\nLoading and an empty log: {statistics.median(extras) * 1e3:+.2f} ms")


def running(directory: Path) -> None:
    """What `passtat run` adds to a command that compiles one tiny file."""
    sources = {
        "a.c": "int f(void) { return 1; }",
        "a.rs": "pub fn f() {}",
        "a.ll": "",
        "Makefile": "all: a.o",
    }
    for name, text in sources.items():
        (directory / name).write_text(text)
    print_header("command", "extra wall time")
    for line in (
        f"{CLANG} -c a.c",
        f"make -B CC={CLANG}",
        "rustc --crate-type lib a.rs",
        "opt-22 a.ll -o a.bc",
    ):
        plain = line.split()
        recorded = [PASSTAT, "run", "--", *plain]
        extras = [usage(recorded, directory).seconds - usage(plain, directory).seconds for _ in range(31)]
        print_row(f"`{plain[0]}`", f"{statistics.median(extras) * 1e3:.0f} ms")


def extras(directory: Path) -> None:
    """Our time on SQLite is Overhead, and what the time outside the passes grows by."""
    (directory / "sqlite3.c").symlink_to(INPUTS / "sqlite/sqlite3.c")
    print_header("SQLite -O2", "our time, of the rest", "log")
    front_end = None
    for collect in ("", "+sizes", "+origins", "+hoisting", "+fingerprints", "+timeline", ALL):
        settings = {"PASSTAT_COLLECT": collect, "PASSTAT_DIR": f"logs{collect}"}
        whole = usage([CLANG, "-O2", "-c", "sqlite3.c", plugin_option()], directory, settings).seconds
        log = next((directory / f"logs{collect}").iterdir())
        with log.open() as lines:
            times = {key: int(ns) / 1e9 for key, ns in re.findall(r"(\w+)\[ns\]:(\d+)", next(lines))}
        outside = whole - times["Time"] - times["BackendTime"]
        front_end = front_end or outside
        ours = times["Overhead"] + max(outside - front_end, 0)
        print_row(collect or "default", f"{ours / (whole - ours):+.0%}", f"{log.stat().st_size / 1e6:.1f} MB")


def reading(directory: Path) -> None:
    sources = [str(path) for pattern in ("lua/*.c", "meshopt/*.cpp") for path in INPUTS.glob(pattern)]
    usage([CLANG, "-O2", "-c", plugin_option(), *sources], directory, {"PASSTAT_DIR": "real"})
    texts = [re.sub(r" /\S*/", " ", log.read_text()) for log in (directory / "real").iterdir()]
    print_header("logs", "awk", "report", "its memory", "export", "its memory")
    (directory / "logs").mkdir()
    for start, count in ((0, 10_000), (10_000, 100_000)):
        for index in range(start, count):
            text = re.sub(r" (id|process):\w+", rf" \1:{index:032x}", texts[index % len(texts)], count=2)
            (directory / f"logs/{index}-statistics.log").write_text(text)
        os.sync()
        awk = usage(["sh", "-c", "find logs -type f | xargs awk '{n += NF}'"], directory)
        cells = [f"{awk.seconds:.1f} s"]
        for command in (["report", "logs"], ["export", "logs", "-o", f"export-{count}"]):
            used = reader_usage(command, directory)
            cells += [f"{used.seconds:.1f} s", f"{used.peak_bytes / 2**20:.0f} MiB"]
        print_row(f"{count:,}", *cells)


def unshared(directory: Path, name: str, collect: str, count: int) -> int:
    """Make a recording in which no two compiles share a source or a symbol, and count its functions."""
    containers = {
        "vector.cpp": "#include <string>\n#include <vector>\n"
        "void add(std::vector<std::string>& all, const char* name) { all.emplace_back(name); }",
        "maps.cpp": "#include <map>\n#include <unordered_map>\n"
        "int& find(std::map<long, int>& a, std::unordered_map<int, long>& b) { return a[b.at(1)]; }",
    }
    for source, text in containers.items():
        (directory / source).write_text(text)
    mark = "@@@@@@"

    def marked(symbol: str) -> str:
        # A mangling has each name's length before it.
        if found := re.match(r"(_Z\D*)(\d+)", symbol):
            return f"{found[1]}{int(found[2]) + len(mark) + 1}f{mark}{symbol[found.end() :]}"
        return symbol and f"f{mark}{symbol}"

    def template(text: str) -> str:
        symbols = r" (function|was|symbol|aliases|origin|uses):(\S+)"
        text = re.sub(symbols, lambda it: f" {it[1]}:{','.join(map(marked, it[2].split(',')))}", text)
        text = re.sub(r" (id|process):\w{6}", rf" \1:{mark}", re.sub(r" run:\w+", "", text))
        return re.sub(r"\b(lapi|lcode|vector|maps)\.(c|cpp|o)\b", rf"\1{mark}.\2", text)

    compiles = []
    for index, source in enumerate([f"{INPUTS}/lua/lapi.c", f"{INPUTS}/lua/lcode.c", *containers]):
        logs = directory / f"{name}-{index}"
        command = [PASSTAT, "run", "-q", "-o", str(logs), "--", CLANG, "-O2", "-gline-tables-only", "-c"]
        usage([*command, source], directory, {"PASSTAT_COLLECT": collect} if collect else None)
        files = [path for path in logs.iterdir() if path.suffix != ".run"]
        compiles.append({path.name: template(path.read_text()) for path in files})
    (directory / name).mkdir()
    functions = 0
    for index in range(count):
        for file, text in compiles[index % len(compiles)].items():
            (directory / name / f"{index}-{file}").write_text(text.replace(mark, f"{index:06}"))
            functions += text.count("\nFunction ")
    return functions


def names(directory: Path, count: int = 3_000) -> None:
    """The worst case for memory: no two logs share a function."""
    functions = unshared(directory, "logs", "", count)
    unshared(directory, "more", "+fingerprints,+origins,+pipeline", count)
    sections = "pass function file hotspot growth header template declaration step target directory"
    readers = [
        *(f"report logs --format {form}" for form in ("text", "csv", "json", "html")),
        "report logs --format html --top 0",
        *(f"report logs --by {section} --format csv" for section in sections.split()),
        *(f"report more --by {table}" for table in ("pipeline", "analysis")),
        "histogram logs",
        *(f"histogram logs --by function --format {form}" for form in ("text", "csv", "html")),
        "histogram logs --by file",
        "histogram more --inlined",
        "histogram more --inlined --by line",
        "explain logs",
        *(f"size logs --format {form}" for form in ("text", "json", "html")),
        "size logs --by line --format csv",
        "diff logs logs",
        "diff logs logs --by function",
        "diff logs logs --budget instructions<=+0 --each function",
        *(f"diff logs logs --budget {metric}<=+0" for metric in ("bytes", "source_bytes")),
        "diff more more --same-code",
        "diff more more --same-code --budget bytes<=+0",
        "trend logs logs",
        "trace logs -o trace.json",
        "export logs -o export",
    ]
    print_header(f"{count:,} logs, {functions:,} functions", "peak memory")
    for reader in readers:
        used = reader_usage(reader.split(), directory)
        print_row(f"`{reader}`", f"{used.peak_bytes / 2**20:.0f} MiB")


def graph(directory: Path) -> None:
    """Each table that rests on the edges, on a simulated build."""
    simulated.write(directory / "logs")
    print_header(f"{simulated.STEPS:,} steps, {simulated.READS:,} headers each", "time", "peak memory")
    for table in ("reason", "edit", "critical-path", "jobs", "include", "dependency"):
        used = reader_usage(["report", "logs", "--by", table, "--format", "csv"], directory)
        print_row(f"`--by {table}`", f"{used.seconds:.1f} s", f"{used.peak_bytes / 2**20:.0f} MiB")


def main() -> None:
    functions = (loading, running, threads, extras, reading, names, graph, growth)
    parts = {part.__name__: part for part in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[name](Path(directory))


if __name__ == "__main__":
    main()
