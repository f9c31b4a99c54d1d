"""What `backend` and `progress` cost. Valgrind can't count that: the timers would fire far too often."""

import functools
import re
import statistics
import tempfile
from pathlib import Path

from measure import CLANG, plugin_option, usage

HEARTBEAT_SECONDS = 0.05


@functools.cache
def tick_seconds() -> float:
    """What one signal takes from a thread that does nothing else."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        usage([CLANG, "-O2", str(Path(__file__).with_name("tick.c")), "-o", "tick"], directory)
        usage(["./tick"], directory)
        return float((directory / "stderr").read_text().split()[-1])


def file_seconds(command: list[str], directory: Path) -> float:
    """The progress file's system calls, and all from the back end's end to the log's replacement."""
    traced = "trace=timer_delete,unlink,openat,pwrite64"
    strace = ["strace", "-f", "--seccomp-bpf", "-ttt", "-T", "-e", traced, "-e", "signal=none", "-o", "calls"]
    usage(strace + command, directory, {"PASSTAT_DIR": "traced"})
    calls = re.findall(r"^\d+ +([\d.]+) (.*) <([\d.]+)>$", (directory / "calls").read_text(), re.MULTILINE)
    ended = max(float(at) for at, call, _ in calls if call.startswith("timer_delete"))
    replaced = max(float(at) + float(took) for at, call, took in calls if "/.passtat-" in call)
    progress = (float(took) for _, call, took in calls if '.progress"' in call or '"Progress ' in call)
    return replaced - ended + sum(progress)


def timers_cost(level: str, source: Path) -> tuple[float, float]:
    """The seconds that the two statistics take of a compile, and the seconds of that compile."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        command = [CLANG, level, "-c", str(source), plugin_option()]
        seconds = usage(command, directory).seconds
        with next((directory / "passtat-out").iterdir()).open() as log:
            samples = int(re.findall(r"#Samples:(\d+)", next(log))[0])
        ticks = samples + seconds / HEARTBEAT_SECONDS
        # In a long compile the ticks are nearly all, and in a short one a single hiccup would be.
        files = [file_seconds(command, directory) for _ in range(3 if seconds < 5 else 1)]
        return ticks * tick_seconds() + statistics.median(files), seconds
