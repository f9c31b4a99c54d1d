"""What recording costs, beside clang's own timers. docs/performance.md has the method."""

import argparse
import functools
import hashlib
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from measure import (
    ALL,
    CLANG,
    INPUTS,
    ROOT,
    Usage,
    cpu_instructions,
    plugin_option,
    print_header,
    print_row,
    usage,
)
from timers import tick_seconds, timers_cost

WORKLOADS = {
    "lparser": ("-O2", "lua/lparser.c"),
    "lua": ("-O2", "lua/*.c"),
    "meshopt": ("-O2", "meshopt/*.cpp"),
    "sqlite": ("-O2", "sqlite/sqlite3.c"),
    "lua-O0": ("-O0", "lua/*.c"),
}
COUNTS = ROOT / "target/bench-counts"
# About 0.3 s. In a shorter compile, what is fixed weighs more.
LONG_COMPILE_INSTRUCTIONS = 10**9
# Student's t for a 95% interval, by the number of rounds.
T_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31}


@dataclass
class Mode:
    name: str
    options: list[str] = field(default_factory=list)
    collect: str = ""


@dataclass
class Result:
    usage: Usage
    output_bytes: int


def all_modes() -> list[Mode]:
    plugin = [plugin_option()]
    return [
        Mode("plain"),
        Mode("passtat", plugin),
        Mode("passtat, all", plugin, ALL),
        Mode("-ftime-report", ["-ftime-report"]),
        Mode("-ftime-trace", ["-ftime-trace"]),
        Mode("-ftime-trace, granularity 0", ["-ftime-trace", "-ftime-trace-granularity=0"]),
    ]


def command(mode: Mode, level: str, source: Path, directory: Path) -> list[str]:
    # The source's name is on every line of a log, so it must not depend on where the checkout is.
    (directory / source.name).symlink_to(source)
    return [CLANG, level, "-c", source.name, f"-I{source.parent}", "-o", "object.o", *mode.options]


def counted(mode: Mode, level: str, source: Path) -> int:
    """A count repeats, and all of them take hours, so each is kept for a run that was interrupted."""
    # The plugin's path holds a hash of its sources.
    inputs = repr((compiler_version(), mode.options, mode.collect, level)).encode() + source.read_bytes()
    kept = COUNTS / hashlib.sha256(inputs).hexdigest()
    if not kept.exists():
        with tempfile.TemporaryDirectory() as name:
            # Under valgrind the timers would fire dozens of times too often.
            settings = {"PASSTAT_COLLECT": f"{mode.collect},-backend,-progress"}
            count = cpu_instructions(command(mode, level, source, Path(name)), Path(name), settings)
        COUNTS.mkdir(parents=True, exist_ok=True)
        kept.write_text(str(count))
    return int(kept.read_text())


@functools.cache
def compiler_version() -> str:
    return subprocess.check_output([CLANG, "--version"], text=True)


def timed(mode: Mode, level: str, source: Path) -> Result:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        used = usage(command(mode, level, source, directory), directory, {"PASSTAT_COLLECT": mode.collect})
        outputs = [
            path for path in directory.rglob("*") if path.suffix in (".log", ".json", "") and path.is_file()
        ]
        return Result(used, sum(path.stat().st_size for path in outputs))


def interleaved(modes: list[Mode], level: str, sources: list[Path], rounds: int) -> list[list[list[Result]]]:
    """By mode, round and source. The modes take turns on each source, and at going first."""
    results: list[list[list[Result]]] = [[[] for _ in range(rounds)] for _ in modes]
    for round_ in range(rounds):
        for number, source in enumerate(sources):
            for turn in range(len(modes)):
                index = (turn + round_ + number) % len(modes)
                results[index][round_].append(timed(modes[index], level, source))
    return results


def against_plain(rounds: list[list[Result]], plain: list[list[Result]]) -> list[str]:
    if not rounds:
        return ["", "", ""]

    def seconds(results: list[Result]) -> float:
        return sum(result.usage.seconds for result in results)

    def peak(all_rounds: list[list[Result]]) -> float:
        return statistics.median(max(result.usage.peak_bytes for result in results) for results in all_rounds)

    extras = [seconds(ours) / seconds(theirs) - 1 for ours, theirs in zip(rounds, plain, strict=True)]
    wall = f"{statistics.mean(extras):+.1%}"
    if len(extras) > 1:
        wall += f" ± {T_95.get(len(extras), 2.26) * statistics.stdev(extras) / len(extras) ** 0.5:.1%}"
    output = sum(result.output_bytes for result in rounds[0])
    return [wall, f"{peak(rounds) / peak(plain) - 1:+.1%}", f"{output / 1e6:.2f} MB"]


def cpu_figures(counts: list[int], plain: list[int], timers: list[tuple[float, float]]) -> list[str]:
    """`timers` is empty for a mode that has none."""
    if not counts:
        return ["", "", ""]
    extra = sum(counts) / sum(plain) - 1
    long = [
        ours / theirs - 1
        for ours, theirs in zip(counts, plain, strict=True)
        if theirs >= LONG_COMPILE_INSTRUCTIONS
    ]
    timers_share = sum(cost for cost, _ in timers) / sum(whole for _, whole in timers) if timers else 0
    return [f"{extra:+.2%}", f"{max(long):+.2%}" if long else "", f"{extra + timers_share:+.2%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=5, help="of wall time; 0 for CPU instructions alone")
    parser.add_argument("--no-cachegrind", action="store_true")
    arguments = parser.parse_args()
    modes = all_modes()
    for workload in arguments.inputs:
        level, pattern = WORKLOADS[workload]
        sources = sorted(INPUTS.glob(pattern))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            counted_sources = [] if arguments.no_cachegrind else sources
            jobs = [
                [pool.submit(counted, mode, level, source) for source in counted_sources] for mode in modes
            ]
        counts = [[job.result() for job in of_mode] for of_mode in jobs]
        results = interleaved(modes, level, sources, arguments.rounds)
        timers = [timers_cost(level, source) for source in counted_sources]
        titles = ["CPU instructions", "worst file", "with timers", "wall time", "peak memory", "output"]
        print_header(f"{workload} {level}", *titles)
        for mode, count, result in list(zip(modes, counts, results, strict=True))[1:]:
            cpu = cpu_figures(count, counts[0], timers if plugin_option() in mode.options else [])
            print_row(mode.name, *cpu, *against_plain(result, results[0]))
        shares = [cost / whole for cost, whole in timers if whole >= 0.3]
        if shares:
            print(f"\nThe timers take up to {max(shares):.2%} of a compile of 0.3 s or more.")
            print(f"A tick takes {tick_seconds() * 1e6:.1f} µs.")


if __name__ == "__main__":
    main()
