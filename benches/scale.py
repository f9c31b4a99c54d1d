"""How the plugin and the command grow with their input. docs/performance.md has the method."""

import argparse
import os
import re
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import CLANG, INPUTS, PASSTAT, cpu_instructions, plugin_option, print_header, print_row, usage

COUNTING = "passes,opcodes,functions"


def many_loops(count: int) -> str:
    loops = (f"for (int i = 0; i < n; i++) sum += a[i] * (k + {j}); sink(sum);\n" for j in range(count))
    return f"void sink(int);\nvoid sweep(const int *a, int n, int k) {{\nint sum = 0;\n{''.join(loops)}}}\n"


def many_functions(count: int) -> str:
    return "".join(
        f"int f{i}(int x, int y) {{ return x > {i} ? x * y + {i} : y - x; }}\n" for i in range(count)
    )


def growth(directory: Path) -> None:
    print_header("input", "Overhead", "log", "extra memory", "extra CPU instructions")
    cases: list[tuple[Callable[[int], str], int]] = [(many_loops, 100), (many_functions, 2000)]
    # clang's own back end runs out of stack on a thousand loops.
    plain = [CLANG, "-O2", "-c", "-emit-llvm", "case.c"]
    for generate, small in cases:
        for count in (small, 10 * small):
            (directory / "case.c").write_text(generate(count))
            logs = directory / f"{generate.__name__}-{count}"
            settings = {"PASSTAT_COLLECT": COUNTING, "PASSTAT_DIR": str(logs)}
            peak = min(usage([*plain, plugin_option()], directory, settings).peak_bytes for _ in range(3))
            texts = [log.read_text() for log in logs.iterdir()]
            overhead = min(int(re.findall(r"Overhead\[ns\]:(\d+)", text)[0]) for text in texts)
            memory = peak - usage(plain, directory).peak_bytes
            extra = cpu_instructions([*plain, plugin_option()], directory, settings)
            share = extra / cpu_instructions(plain, directory, {}) - 1
            figures = [f"{overhead / 1e6:.1f} ms", f"{len(texts[0]) / 1e6:.2f} MB", f"{memory / 1e6:.1f} MB"]
            print_row(logs.name, *figures, f"{share:+.2%}")


def loading(directory: Path) -> None:
    (directory / "empty.c").touch()
    plain = [CLANG, "-O2", "-c", "empty.c"]
    loaded = [*plain, plugin_option()]
    extras = [usage(loaded, directory).seconds - usage(plain, directory).seconds for _ in range(400)]
    print(f"\nLoading and an empty log: {statistics.median(extras) * 1e3:+.2f} ms")


def timers(directory: Path) -> None:
    """Prices one tick, from a thread that does nothing else, and counts a real compile's ticks."""
    source = Path(__file__).with_name("tick.c")
    usage([CLANG, "-O2", str(source), "-o", "tick"], directory)
    usage(["./tick"], directory)
    tick_seconds = float((directory / "stderr").read_text().split()[-1])
    compile_ = [CLANG, "-O2", "-c", plugin_option(), *map(str, INPUTS.glob("lua/*.c"))]
    seconds = usage(compile_, directory, {"PASSTAT_DIR": "timers"}).seconds
    heads = [log.read_text().split("\n")[0] for log in (directory / "timers").iterdir()]
    ticks = sum(int(re.findall(r"#Samples:(\d+)", head)[0]) for head in heads) + seconds / 0.05
    share = ticks * tick_seconds / seconds
    print(f"\nA tick takes {tick_seconds * 1e6:.1f} µs, and Lua's {ticks:.0f} are {share:.2%} of its build")


def extras(directory: Path) -> None:
    """Our time on SQLite is Overhead, and what the time outside the passes grows by."""
    (directory / "sqlite3.c").symlink_to(INPUTS / "sqlite/sqlite3.c")
    print_header("SQLite -O2", "our time, of the rest", "log")
    front_end = None
    for collect in ("", "+sizes", "+origins", "+hoisting", "+fingerprints", "+timeline", "all"):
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
            used = usage([PASSTAT, *command], directory)
            cells += [f"{used.seconds:.1f} s", f"{used.peak_bytes / 2**20:.0f} MiB"]
        print_row(f"{count:,}", *cells)


def names(directory: Path) -> None:
    """The worst case for memory: no two of 10,000 logs share a function."""
    usage([CLANG, "-O2", "-c", plugin_option(), *map(str, INPUTS.glob("lua/*.c"))], directory)
    texts = [re.sub(r" /\S*/", " ", log.read_text()) for log in (directory / "passtat-out").iterdir()]
    (directory / "logs").mkdir()
    for index in range(10_000):
        text = re.sub(r" (id|process):\w+", rf" \1:{index:032x}", texts[index % len(texts)], count=2)
        text = text.replace("directory:", f"directory:/{index}").replace("function:", f"function:f{index}_")
        (directory / f"logs/{index}-statistics.log").write_text(text)
    awk = usage(["sh", "-c", "find logs -type f | xargs awk '{n += NF}'"], directory)
    used = usage([PASSTAT, "report", "logs"], directory)
    print_header("logs with no name in common", "awk", "report", "its memory")
    print_row("10,000", f"{awk.seconds:.1f} s", f"{used.seconds:.1f} s", f"{used.peak_bytes / 2**20:.0f} MiB")


def main() -> None:
    parts = {part.__name__: part for part in (loading, timers, extras, reading, names, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[name](Path(directory))


if __name__ == "__main__":
    main()
