"""Where recording's CPU instructions and processor time go. docs/performance.md has the method."""

import re
from collections import Counter

from builds import CARGO, Mode, extra_time, race_all
from counts import SOURCES, count_all
from measure import COUNTING, plugin_option, print_header, print_row

# A function belongs to the first part that matches its name.
PARTS = {
    "writing the log": r"passtat::format|records::|hotspots::|Compilation::finish|itoa|core::slice::|memcpy",
    "counting, and booking changes": r"passtat_|ledger::|recount::|functions::|ValueHandle|getName|memcmp",
    "reading the clock, and adding up each run": r"passtat|Wrappers<",
    "LLVM's cost of calling back, and the rest": r"",
}
# Values of PASSTAT_COLLECT, each with those before it. overhead.py measures the default.
SETTINGS = ["none", COUNTING, "-frontend"]


def extra_by_part(plain: Counter[str], recorded: Counter[str]) -> Counter[str]:
    extra: Counter[str] = Counter()
    for function in plain | recorded:
        part = next(part for part, pattern in PARTS.items() if re.search(pattern, function))
        extra[part] += recorded[function] - plain[function]
    return extra


def main() -> None:
    columns = [
        (extra_by_part(plain, recorded), plain.total())
        for plain, recorded in count_all([[], [plugin_option()]])
    ]
    print_header("extra CPU instructions", *SOURCES)
    for part in reversed(PARTS):
        print_row(part, *(f"{extra[part] / plain:.2%}" for extra, plain in columns))
    modes = [Mode(collect=collect) for collect in SETTINGS]
    print_header("extra processor time", *SETTINGS)
    for workload, by_mode in race_all(dict.fromkeys(["lua", "googletest", CARGO], modes), 6):
        print_row(workload, *map(extra_time, by_mode))


if __name__ == "__main__":
    main()
