"""What `passtat run` records by default costs a C++ compile, beside -ftime-trace."""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from measure import CLANG, plugin_option, print_header, print_row, usage

GOOGLETEST = Path("/usr/src/googletest/googletest")


def extra_costs(level: str, rounds: int, directory: Path) -> list[str]:
    source = GOOGLETEST / "samples/sample1_unittest.cc"
    plain = [CLANG, "--driver-mode=g++", level, f"-I{GOOGLETEST}/include", "-c", str(source)]
    modes = [plain, [*plain, plugin_option()], [*plain, "-ftime-trace"]]
    seconds: list[list[float]] = [[] for _ in modes]
    order = random.Random(1)
    for _ in range(rounds):
        for mode in order.sample(range(len(modes)), len(modes)):
            seconds[mode].append(
                usage(modes[mode], directory, {"PASSTAT_COLLECT": "+frontend"}).processor_seconds
            )
    cells = []
    for measured in seconds[1:]:
        low, median, high = statistics.quantiles(a / b - 1 for a, b in zip(measured, seconds[0], strict=True))
        cells.append(f"{median:+.1%} ({low:+.1%} to {high:+.1%})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    print_header("processor time", "passtat", "`-ftime-trace`")
    with tempfile.TemporaryDirectory() as directory:
        for level in ("-O0", "-O2"):
            print_row(level, *extra_costs(level, rounds, Path(directory)))


if __name__ == "__main__":
    main()
