"""What recording costs, beside clang's own timers. docs/performance.md has the method."""

import argparse
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from counts import SOURCES, count_all
from measure import CLANG, COUNTING, INPUTS, Usage, plugin_option, print_header, print_row, usage

LUA = sorted(INPUTS.glob("lua/*.c"))
GOOGLETEST = Path("/usr/src/googletest/googletest")
# A part of the library, and a test that uses it.
GOOGLETEST_SOURCES = [GOOGLETEST / "src/gtest-port.cc", GOOGLETEST / "samples/sample1_unittest.cc"]
WORKLOADS = {
    "lua": ("-O2", LUA),
    "sqlite": ("-O2", [INPUTS / "sqlite/sqlite3.c"]),
    "googletest": ("-O2", GOOGLETEST_SOURCES),
    "lua-O0": ("-O0", LUA),
    "googletest-O0": ("-O0", GOOGLETEST_SOURCES),
}
RIVALS = ["-ftime-report", "-ftime-trace"]
# What `passtat run` records by default.
DEFAULT = {"PASSTAT_COLLECT": "+frontend"}
# Student's t for a 95% interval, by the number of rounds.
T_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31}

# What each source took, by mode.
Round = list[list[Usage]]


def print_instructions(modes: list[list[str]]) -> None:
    print_header("extra CPU instructions", f"`{COUNTING}`", *(f"`{rival}`" for rival in RIVALS))
    for source, (plain, *others) in zip(SOURCES, count_all(modes), strict=True):
        print_row(source, *(f"{other.total() / plain.total() - 1:+.2%}" for other in others))


def compile_once(level: str, source: Path, options: list[str]) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        includes = [f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include"]
        command = [CLANG, level, "-c", str(source), *includes, "-o", "object.o", *options]
        return usage(command, Path(name), DEFAULT)


def race(workload: str, modes: list[list[str]], number: int, processors: SimpleQueue[int]) -> Round:
    """The modes share one processor at the same time, so whatever slows the machine slows them alike."""
    level, sources = WORKLOADS[workload]
    used: Round = [[] for _ in modes]
    processor = processors.get()
    try:
        # This binds the calling thread, and so the threads and compilers that it starts.
        os.sched_setaffinity(0, {processor})
        with ThreadPoolExecutor(len(modes)) as pool:
            for first, source in enumerate(sources, number):
                order = [(first + turn) % len(modes) for turn in range(len(modes))]
                jobs = {mode: pool.submit(compile_once, level, source, modes[mode]) for mode in order}
                for mode, job in jobs.items():
                    used[mode].append(job.result())
    finally:
        processors.put(processor)
    return used


def extra_time(rounds: list[Round], mode: int) -> str:
    def seconds(compiles: list[Usage]) -> float:
        return sum(used.processor_seconds for used in compiles)

    extras = [seconds(used[mode]) / seconds(used[0]) - 1 for used in rounds]
    mean = f"{statistics.mean(extras):+.1%}"
    if len(extras) == 1:
        return mean
    return f"{mean} ± {T_95.get(len(extras), 2.26) * statistics.stdev(extras) / len(extras) ** 0.5:.1%}"


def extra_memory(rounds: list[Round], mode: int) -> str:
    def peak(compiles: list[Usage]) -> int:
        return max(used.peak_bytes for used in compiles)

    return f"{statistics.median(peak(used[mode]) / peak(used[0]) - 1 for used in rounds):+.1%}"


def print_times(modes: list[list[str]], workloads: list[str], count: int) -> None:
    processors: SimpleQueue[int] = SimpleQueue()
    for processor in os.sched_getaffinity(0):
        processors.put(processor)
    rivals = (f"`{rival}`" for rival in RIVALS)
    print_header("extra processor time", "rounds", "passtat", *rivals, "passtat's extra memory")
    with ThreadPoolExecutor(processors.qsize()) as pool:
        jobs = {
            workload: [pool.submit(race, workload, modes, number, processors) for number in range(count)]
            for workload in workloads
        }
        for workload, of_workload in jobs.items():
            rounds = [job.result() for job in of_workload]
            times = (extra_time(rounds, mode) for mode in range(1, len(modes)))
            print_row(workload, count, *times, extra_memory(rounds, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="to time")
    parser.add_argument("--rounds", type=int, default=4, help="of timing; 0 for CPU instructions alone")
    parser.add_argument("--no-cachegrind", action="store_true", help="leave out the CPU instructions")
    arguments = parser.parse_args()
    started = time.monotonic()
    # The plain compile comes first, and passtat second.
    modes = [[], [plugin_option()], *([rival] for rival in RIVALS)]
    if not arguments.no_cachegrind:
        print_instructions(modes)
    if arguments.rounds > 0:
        print_times(modes, arguments.inputs, arguments.rounds)
    print(f"\nThis took {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
