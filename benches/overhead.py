"""What recording costs, beside clang's own timers. docs/performance.md has the method."""

import argparse
import statistics
import time

from counts import SOURCES, count_all
from measure import COUNTING, Usage, plugin_option, print_header, print_row
from races import WORKLOADS, Mode, Round, extra_time, race_all

RIVALS = ["-ftime-report", "-ftime-trace"]


def print_instructions(modes: list[list[str]]) -> None:
    print_header("extra CPU instructions", f"`{COUNTING}`", *(f"`{rival}`" for rival in RIVALS))
    for source, (plain, *others) in zip(SOURCES, count_all(modes), strict=True):
        print_row(source, *(f"{other.total() / plain.total() - 1:+.2%}" for other in others))


def extra_memory(rounds: list[Round], mode: int) -> str:
    def peak(compiles: list[Usage]) -> int:
        return max(used.peak_bytes for used in compiles)

    return f"{statistics.median(peak(used[mode]) / peak(used[0]) - 1 for used in rounds):+.1%}"


def print_times(modes: list[list[str]], workloads: list[str], count: int) -> None:
    rivals = (f"`{rival}`" for rival in RIVALS)
    print_header("extra processor time", "rounds", "passtat", *rivals, "passtat's extra memory")
    for workload, rounds in race_all([Mode(options) for options in modes], workloads, count):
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
