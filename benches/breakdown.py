"""Where recording's CPU instructions go. docs/performance.md has the method."""

import re
from collections import Counter

from counts import SOURCES, count_all
from measure import plugin_option, print_header, print_row

# A function belongs to the first part that matches its name.
PARTS = {
    "writing the log": r"passtat::format|records::|hotspots::|Compilation::finish|itoa|core::slice::|memcpy",
    "counting, and booking changes": r"passtat_|ledger::|recount::|functions::|ValueHandle|getName|memcmp",
    "the clock, and each run's books": r"passtat|Wrappers<",
    "LLVM's cost of calling back, and the rest": r"",
}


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


if __name__ == "__main__":
    main()
