"""The recording of a large rebuild that never ran.

Each compile reads its headers in runs of five, from all over the project. One header in fifty is generated,
and one in a hundred was edited. Each fifty objects make a package's library, which needs two earlier ones,
and programs link those.
"""

import random
from pathlib import Path

STEPS, READS, HEADERS, RUN = 50_000, 1_000, 20_000, 5
GENERATORS, LIBRARIES, MEMBERS = HEADERS // 50, 970, 50
SOURCES = LIBRARIES * MEMBERS
PROGRAMS = STEPS - 1 - GENERATORS - SOURCES - LIBRARIES
# The places of the first of each kind among the files.
SOURCE, OBJECT, LIBRARY = HEADERS, HEADERS + SOURCES, HEADERS + 2 * SOURCES
PROGRAM = LIBRARY + LIBRARIES
STEP_FILES, INCLUDES = 100, 100
SECOND = 10**9


def listed(places: list[int]) -> str:
    return ",".join(map(str, sorted(places)))


def files() -> list[str]:
    names = [f"include/{n // 100}/header_{n}.h" for n in range(HEADERS)]
    names += [f"src/{n // MEMBERS}/source_{n}.cpp" for n in range(SOURCES)]
    names += [f"build/{n // MEMBERS}/source_{n}.o" for n in range(SOURCES)]
    names += [f"build/lib{n}.rlib" for n in range(LIBRARIES)] + [
        f"build/program_{n}" for n in range(PROGRAMS)
    ]
    return [
        f"File /p path:/p/{name} own:1 hash:{n:032x} same:{n % 2} modified:1 #Bytes:1000"
        for n, name in enumerate(names)
    ]


def steps(chance: random.Random) -> list[str]:
    keys = [f"tool:generator writes:{50 * n + 1} reads:{50 * n + 2}" for n in range(GENERATORS)]
    for n in range(SOURCES):
        firsts = sorted(chance.sample(range(0, HEADERS, 2 * RUN), READS // RUN))
        reads = ",".join(f"{first}-{first + RUN - 1}" for first in firsts)
        newer = listed([first for first in firsts if first % 100 == 0])
        keys.append(
            f"tool:clang role:compile process:{n:016x} input:src/{n // MEMBERS}/source_{n}.cpp "
            f"output:build/{n // MEMBERS}/source_{n}.o options:-O2,-c, "
            f"reads:{reads},{SOURCE + n} writes:{OBJECT + n} newer:{newer}"
        )
    for n in range(LIBRARIES):
        externs = listed([LIBRARY + it for it in chance.sample(range(n), min(n, 2))])
        keys.append(
            f"tool:rustc role:compile input:lib{n} crate-type:lib package:lib{n} version:1.0.0 "
            f"externs:{externs} "
            f"reads:{OBJECT + n * MEMBERS}-{OBJECT + (n + 1) * MEMBERS - 1},{externs} writes:{LIBRARY + n}"
        )
    for n in range(PROGRAMS):
        reads = listed([LIBRARY + it for it in chance.sample(range(LIBRARIES), 100)])
        keys.append(f"tool:ld role:link output:build/program_{n} reads:{reads} writes:{PROGRAM + n}")
    lines = [f"Step /p pid:1 tool:ninja coordinates:1 Time[ns]:{STEPS * 10 * SECOND}"]
    for n, own in enumerate(keys):
        time = chance.randrange(SECOND, 10 * SECOND)
        figures = f"start:{n * 10 * SECOND} #PeakBytes:{time // 10} Time[ns]:{time} CpuTime[ns]:{time}"
        lines.append(f"Step /p parent:0 pid:{n + 2} directory:/p {own} {figures}")
    return lines


def step_file(chance: random.Random) -> str:
    headers = [f"/p/include/{n // 100}/header_{n}.h" for n in chance.sample(range(HEADERS), READS)]
    lines = [
        f"Step a format:1 directory:/p tool:clang #Lines:{1 + INCLUDES + READS} ParsingCpuTime[ns]:{SECOND}"
    ]
    for file, header in zip(headers[:INCLUDES], headers[1:], strict=False):
        lines.append(
            f"Include a file:{file} line:1 header:{header} system:0 used-by:file CpuTime[ns]:2000000"
        )
    lines += [
        f"Header a file:{it} system:0 line:1 #Includes:1 SelfCpuTime[ns]:1 CpuTime[ns]:1" for it in headers
    ]
    return "\n".join([*lines, ""])


def write(directory: Path) -> None:
    chance = random.Random(1)
    directory.mkdir()
    lines = files() + steps(chance)
    head = f"Run /p format:1 id:0 status:0 exact:1 #Lines:{len(lines) + 1} Time[ns]:1 CpuTime[ns]:1"
    (directory / f"{0:016x}.run").write_text("\n".join([head, *lines, ""]))
    # All of them would take 5 GB, so most are links.
    for n in range(SOURCES):
        path = directory / f"{n:016x}.step"
        if n < STEP_FILES:
            path.write_text(step_file(chance))
        else:
            path.hardlink_to(directory / f"{n % STEP_FILES:016x}.step")
