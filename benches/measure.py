"""What the benchmarks share: paths, and the measurement of one command."""

import functools
import os
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "target/inputs"
# A debug build will do for the plugin's costs, as it builds the same optimized plugin.
PASSTAT = os.path.abspath(os.environ.get("BENCH_COMMAND") or ROOT / "target/release/passtat")
CLANG = "clang-22"
# The default statistics, less those that use timers.
COUNTING = "passes,opcodes,functions"
# Every statistic of one module's log that the tables have.
ALL = "all,-frontend,-memory,-stacks,-types"


@dataclass
class Usage:
    seconds: float
    peak_bytes: int
    processor_seconds: float


@functools.cache
def plugin_option() -> str:
    return "-fpass-plugin=" + subprocess.check_output([PASSTAT, "plugin", "--cc", CLANG], text=True).strip()


def usage(command: list[str], directory: Path, settings: dict[str, str] | None = None) -> Usage:
    """Run a command that must succeed. What it writes to stderr lands in the directory."""
    with (directory / "stderr").open("ab") as stderr:
        started = time.perf_counter()
        environment = os.environ | (settings or {})
        child = subprocess.Popen(
            command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=stderr
        )
        _, status, resources = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    if status != 0:
        raise RuntimeError(f"{command} failed: {(directory / 'stderr').read_text()[-2000:]}")
    return Usage(seconds, resources.ru_maxrss * 1024, resources.ru_utime + resources.ru_stime)


def reader_usage(arguments: list[str], directory: Path) -> Usage:
    """Run passtat under GNU time: a child starts with its parent's peak memory, and Python's is large."""
    used = usage(["time", "--format=%M", "--output=peak", PASSTAT, *arguments], directory)
    used.peak_bytes = int((directory / "peak").read_text()) * 1024
    return used


def instructions_by_function(command: list[str], directory: Path, settings: dict[str, str]) -> Counter[str]:
    with tempfile.NamedTemporaryFile("r", errors="replace") as counts:
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts.name}"]
        usage(valgrind + command, directory, settings)
        functions: Counter[str] = Counter()
        function = ""
        for line in counts:
            if line.startswith("fn="):
                function = line[3:].strip()
            elif line[0].isdigit():
                functions[function] += int(line.split()[1])
        return functions


def cpu_instructions(command: list[str], directory: Path, settings: dict[str, str]) -> int:
    return instructions_by_function(command, directory, settings).total()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))
