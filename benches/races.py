"""The processor time of real compiles, in several modes at once."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from measure import CLANG, INPUTS, Usage, usage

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
# Student's t for a 95% interval, by the number of rounds.
T_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31}

# What each source took, by mode.
Round = list[list[Usage]]


class Mode(NamedTuple):
    options: list[str]
    # By default, what `passtat run` records.
    collect: str = "+frontend"


def compile_once(level: str, source: Path, mode: Mode) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        includes = [f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include"]
        command = [CLANG, level, "-c", str(source), *includes, "-o", "object.o", *mode.options]
        return usage(command, Path(name), {"PASSTAT_COLLECT": mode.collect})


def race(workload: str, modes: list[Mode], number: int, processors: SimpleQueue[int]) -> Round:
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


def race_all(modes: list[Mode], workloads: list[str], count: int) -> Iterator[tuple[str, list[Round]]]:
    """Each workload's rounds, as soon as they are done."""
    processors: SimpleQueue[int] = SimpleQueue()
    for processor in os.sched_getaffinity(0):
        processors.put(processor)
    with ThreadPoolExecutor(processors.qsize()) as pool:
        jobs = {
            workload: [pool.submit(race, workload, modes, number, processors) for number in range(count)]
            for workload in workloads
        }
        for workload, of_workload in jobs.items():
            yield workload, [job.result() for job in of_workload]
