"""What recording costs, beside the compilers' own timers. docs/performance.md has the method."""

import argparse
import statistics
import time

from builds import CARGO, WORKLOADS, Mode, Round, extra_time, race_all
from counts import SOURCES, count_all
from measure import COUNTING, plugin_option, print_header, print_row

RIVALS = ["-ftime-report", "-ftime-trace"]


def print_instructions(modes: list[list[str]]) -> None:
    print_header("extra CPU instructions", f"`{COUNTING}`", *(f"`{rival}`" for rival in RIVALS))
    for source, (plain, *others) in zip(SOURCES, count_all(modes), strict=True):
        print_row(source, *(f"{other.total() / plain.total() - 1:+.2%}" for other in others))


def extra_memory(rounds: list[Round]) -> str:
    return f"{statistics.median(it.measured.peak_bytes / it.plain.peak_bytes - 1 for it in rounds):+.1%}"


def print_times(workloads: list[str], count: int) -> None:
    peers = {name: "-Zself-profile" if name == CARGO else "-ftime-trace" for name in workloads}
    modes = {name: [Mode(collect=""), Mode(peer)] for name, peer in peers.items()}
    print_header("extra processor time", "`passtat run`", "peer", "its time", "passtat's extra memory")
    for name, (ours, theirs) in race_all(modes, count):
        print_row(name, extra_time(ours), f"`{peers[name]}`", extra_time(theirs), extra_memory(ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="to time")
    parser.add_argument("--rounds", type=int, default=12, help="of timing; 0 for CPU instructions alone")
    parser.add_argument("--no-cachegrind", action="store_true", help="leave out the CPU instructions")
    arguments = parser.parse_args()
    started = time.monotonic()
    # The plain compile comes first, and passtat second.
    modes = [[], [plugin_option()], *([rival] for rival in RIVALS)]
    if not arguments.no_cachegrind:
        print_instructions(modes)
    if arguments.rounds > 0:
        print_times(arguments.inputs, arguments.rounds)
    print(f"\nThis took {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
