"""Where recording's CPU instructions go. docs/performance.md has the method."""

import re
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import REGEX, many_functions
from measure import CLANG, COUNTING, INPUTS, instructions_by_function, plugin_option, print_header, print_row

# A function belongs to the first part that matches its name.
PARTS = {
    "writing the log": r"passtat::format|records::|hotspots::|Compilation::finish|itoa|core::slice::|memcpy",
    "counting, and booking changes": r"passtat_|ledger::|recount::|functions::|ValueHandle|getName|memcmp",
    "the clock, and each run's books": r"passtat|Wrappers<",
    "LLVM's cost of calling back, and the rest": r"",
}


def extra_by_part(source: Path) -> tuple[Counter[str], int]:
    """With the plain compile's instructions."""
    plain = [CLANG, "-O2", "-c", source.name, f"-I{INPUTS}/lua", "-o", "/dev/null"]
    with ThreadPoolExecutor(2) as pool:
        without, with_plugin = pool.map(
            lambda command: instructions_by_function(command, source.parent, {"PASSTAT_COLLECT": COUNTING}),
            [plain, [*plain, plugin_option()]],
        )
    extra: Counter[str] = Counter()
    for function in without | with_plugin:
        part = next(part for part, pattern in PARTS.items() if re.search(pattern, function))
        extra[part] += with_plugin[function] - without[function]
    return extra, without.total()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        sources = [Path(shutil.copy(INPUTS / "lua" / file, directory)) for file in ("lparser.c", "lapi.c")]
        for file, text in (("regex.cpp", REGEX), ("many-functions.c", many_functions(2000))):
            sources.append(directory / file)
            sources[-1].write_text(text)
        columns = [extra_by_part(source) for source in sources]
    print_header("extra CPU instructions", *(source.name for source in sources))
    for part in reversed(PARTS):
        print_row(part, *(f"{extra[part] / plain:.2%}" for extra, plain in columns))
    print_row("all", *(f"{extra.total() / plain:.2%}" for extra, plain in columns))


if __name__ == "__main__":
    main()
