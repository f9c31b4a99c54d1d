"""The processor time of whole builds, each raced against the plain one."""

import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from measure import CLANG, INPUTS, PASSTAT, ROOT, Usage, usage

GOOGLETEST = Path("/usr/src/googletest/googletest")
# A part of the library, and a test that uses it.
GOOGLETEST_SOURCES = [GOOGLETEST / "src/gtest-port.cc", GOOGLETEST / "samples/sample1_unittest.cc"]
LUA = sorted(INPUTS.glob("lua/*.c"))
CARGO = "cargo"
WORKLOADS = {
    "lua": ("-O2", LUA),
    "googletest": ("-O2", GOOGLETEST_SOURCES),
    "lua-O0": ("-O0", LUA),
    CARGO: ("", []),
}
MANIFEST = """\
[package]
name = "app"
edition = "2021"
[dependencies]
serde_json = "1"
regex-lite = "=0.1.9"
"""
# Student's t for a 95% interval, by the number of rounds.
T_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31, 12: 2.20}


class Round(NamedTuple):
    plain: Usage
    measured: Usage


class Mode(NamedTuple):
    # For clang or rustc.
    option: str = ""
    # If it is set, the build is under `passtat run`, with this PASSTAT_COLLECT.
    collect: str | None = None


def prepare(workload: str, mode: Mode, directory: Path) -> tuple[list[str], dict[str, str]]:
    """Writes the build into the directory, and returns its command and settings."""
    level, sources = WORKLOADS[workload]
    if workload == CARGO:
        (directory / "src").mkdir()
        (directory / "src/main.rs").write_text("fn main() {}\n")
        (directory / "Cargo.toml").write_text(MANIFEST)
        # Our own lock file has the rest, so every round builds the same versions.
        shutil.copy(ROOT / "Cargo.lock", directory)
        subprocess.run(["cargo", "fetch", "-q"], cwd=directory, check=True)
        # Every mode has the unstable options allowed, so that all compile the same code.
        return ["cargo", "build", "--offline", "-j1"], {"RUSTC_BOOTSTRAP": "1", "RUSTFLAGS": mode.option}
    options = f"{level} -I{GOOGLETEST} -I{GOOGLETEST}/include {mode.option}"
    lines = (f"{CLANG} {options} -c {shlex.quote(str(source))}\n" for source in sources)
    (directory / "build.sh").write_text("".join(lines))
    return ["sh", "-e", "build.sh"], {}


def race(workload: str, measured: Mode, processors: SimpleQueue[int]) -> Round:
    """Both share one processor at the same time, so whatever slows the machine slows them alike.

    A third build would help whichever of them keeps its pace, by warming the caches.
    """
    modes = [Mode(), measured]
    directories = [Path(tempfile.mkdtemp()) for _ in modes]
    processor = processors.get()
    try:
        # This binds the calling thread, and so the threads and builds that it starts.
        os.sched_setaffinity(0, {processor})
        builds = []
        for mode, directory in zip(modes, directories, strict=True):
            command, settings = prepare(workload, mode, directory)
            if mode.collect is not None:
                command, settings["PASSTAT_COLLECT"] = [PASSTAT, "run", "--", *command], mode.collect
            builds.append((command, directory, settings))
        with ThreadPoolExecutor(len(modes)) as pool:
            return Round(*pool.map(lambda build: usage(*build), builds))
    finally:
        processors.put(processor)
        for directory in directories:
            shutil.rmtree(directory)


def extra_time(rounds: list[Round]) -> str:
    extras = [measured.processor_seconds / plain.processor_seconds - 1 for plain, measured in rounds]
    mean = f"{statistics.mean(extras):+.1%}"
    if len(extras) == 1:
        return mean
    return f"{mean} ± {T_95.get(len(extras), 2.26) * statistics.stdev(extras) / len(extras) ** 0.5:.1%}"


def race_all(modes: dict[str, list[Mode]], count: int) -> Iterator[tuple[str, list[list[Round]]]]:
    """Each workload's rounds by mode, as soon as they are done."""
    # Building a plugin and trying it, once for each compiler, is no part of a build's cost.
    with tempfile.TemporaryDirectory() as directory:
        for first in [f"{CLANG} -c -x c /dev/null", "echo 'fn main() {}' | rustc -"]:
            usage([PASSTAT, "run", "--", "sh", "-c", first], Path(directory))
    processors: SimpleQueue[int] = SimpleQueue()
    for processor in os.sched_getaffinity(0):
        processors.put(processor)
    with ThreadPoolExecutor(processors.qsize()) as pool:
        # The modes take turns, so that a slow stretch of the machine falls on all of them.
        jobs = {
            name: [pool.submit(race, name, mode, processors) for mode in modes[name] * count]
            for name in modes
        }
        for name, of_workload in jobs.items():
            rounds, width = [job.result() for job in of_workload], len(modes[name])
            yield name, [rounds[mode::width] for mode in range(width)]
