"""The CPU instructions of three small compiles, by function."""

import functools
import hashlib
import json
import os
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import CONTAINERS, many_functions
from measure import CLANG, COUNTING, INPUTS, ROOT, instructions_by_function

SOURCES = {
    "lparser.c": (INPUTS / "lua/lparser.c").read_text(),
    "containers.cpp": CONTAINERS,
    "many-functions.c": many_functions(2000),
}
KEPT = ROOT / "target/bench-counts"


@functools.cache
def compiler_version() -> str:
    return subprocess.check_output([CLANG, "--version"], text=True)


def kept_at(source: str, options: list[str]) -> Path:
    # The plugin's path holds a hash of its sources.
    inputs = repr((compiler_version(), options, SOURCES[source]))
    return KEPT / f"{hashlib.sha256(inputs.encode()).hexdigest()}.json"


def count(source: str, options: list[str]) -> Counter[str]:
    """A count takes half a minute and hardly varies, so it is kept."""
    kept = kept_at(source, options)
    if not kept.exists():
        with tempfile.TemporaryDirectory() as name:
            # The source's name is on every line of a log, so it must not depend on where the checkout is.
            Path(name, source).write_text(SOURCES[source])
            command = [CLANG, "-O2", "-c", source, f"-I{INPUTS}/lua", "-o", "object.o", *options]
            # Under valgrind the timers would fire dozens of times too often.
            functions = instructions_by_function(command, Path(name), {"PASSTAT_COLLECT": COUNTING})
        KEPT.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(".partial")
        partial.write_text(json.dumps(functions))
        partial.replace(kept)
    return Counter(json.loads(kept.read_text()))


def count_all(modes: list[list[str]]) -> list[list[Counter[str]]]:
    """By source, and then by mode, which is a list of options."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = [[pool.submit(count, source, options) for options in modes] for source in SOURCES]
    return [[job.result() for job in of_source] for of_source in jobs]
