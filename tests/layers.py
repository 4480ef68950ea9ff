"""Fails if the C code depends on a later folder, or if its modules form a circle.

A module is a .c file with its header. It depends on the modules that it includes, and on those
whose functions it names, so a shared header cannot hide a circle.
"""

import graphlib
import re
import sys
from pathlib import Path

# Each may use only itself and those before it. The programs may not use each other.
LIBRARY = [
    "lib/base",
    "lib/model",
    "lib/cmdline",
    "lib/config",
    "lib/plan",
    "lib/prepare",
    "lib/store",
    "lib/source",
    "lib/import",
    "lib/enforce",
    "lib/check",
    "lib/judge",
    "lib/report",
    "lib/fix",
    "lib/job",
    "lib/trial",
    "lib",
    "lib/compare",
]
PROGRAMS = ["daemon", "cli", "prepare", "probe"]

INCLUDE = re.compile(r'^#include "(.+)"', re.M)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)
EXPORTED_FUNCTION = re.compile(r"^(?!static\b)\w[^\n(;=]*?\b(\w+)\([^;{]*\)\n\{", re.M)


def dependencies(top: Path) -> dict[Path, set[Path]]:
    files = [path for folder in ["lib", *PROGRAMS] for path in (top / folder).rglob("*.[ch]")]
    texts = {path.relative_to(top): path.read_text() for path in files}
    code = {path: COMMENT_OR_STRING.sub("", text) for path, text in texts.items()}
    definers = {
        name: path.with_suffix("")
        for path in code
        for name in EXPORTED_FUNCTION.findall(code[path])
        if name != "main"
    }
    graph: dict[Path, set[Path]] = {}
    for path, text in texts.items():
        used = graph.setdefault(path.with_suffix(""), set())
        for name in INCLUDE.findall(text):
            own = Path(path.parts[0], name)
            used.add((own if own in texts else "lib" / Path(name)).with_suffix(""))
        if path.suffix == ".c":
            # p2pctl's names have no prefix, and may mean something else in the daemon.
            named = {definers[word] for word in re.findall(r"\w+", code[path]) if word in definers}
            used |= {other for other in named if other.parts[0] in ("lib", path.parts[0])}
        used.discard(path.with_suffix(""))
    return graph


def may_use(folder: str, other: str) -> bool:
    program = Path(folder).parts[0]
    if program in PROGRAMS:
        return Path(other).parts[0] == program or other in LIBRARY
    return folder in LIBRARY and other in LIBRARY[: LIBRARY.index(folder) + 1]


def problems(top: Path) -> list[str]:
    graph = dependencies(top)
    found = [
        f"{module} may not use {other}"
        for module in sorted(graph)
        for other in sorted(graph[module])
        if not may_use(str(module.parent), str(other.parent))
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append("a circle: " + " uses ".join(map(str, reversed(error.args[1]))))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).resolve().parent.parent)) or None)
