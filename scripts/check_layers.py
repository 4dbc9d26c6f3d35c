#!/usr/bin/env python3
"""Check that each folder includes only the layers below it, and no header a heavy library."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MODELS = {"core", "net", "transport", "collectives", "workloads"}
MAY_INCLUDE = {
    "core": set(),
    "net": {"core"},
    "transport": {"core", "net"},
    "collectives": {"core"},
    "workloads": {"core", "collectives"},
    "engines": MODELS,
    "sim": MODELS | {"engines"},
    "tools": MODELS | {"engines", "sim"},
    "app": MODELS | {"engines", "sim", "tools"},
}
# The folders within these layers do not include each other.
SPLIT_LAYERS = ("engines", "tools")
# The flow engine runs its trials and zooms on the packet engine's devices.
FOLDER_MAY_INCLUDE = {("engines", "flow"): "packet"}
# Every file that included such a header would take seconds longer to compile and to lint.
HEAVY = ("boost/", "hdf5", "nlohmann/", "openssl/", "pugixml", "yaml-cpp/")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def crosses_folders(source: tuple[str, ...], included: tuple[str, ...]) -> bool:
    is_in_a_folder = included[0] in SPLIT_LAYERS and len(included) > 2
    own = (source[1], FOLDER_MAY_INCLUDE.get((source[0], source[1])))
    return is_in_a_folder and source[0] == included[0] and included[1] not in own


def faults(root: Path) -> Iterator[str]:
    for layer, below in MAY_INCLUDE.items():
        forbidden = {*MAY_INCLUDE, "tests"} - below - {layer}
        for path in sorted((root / layer).rglob("*.[ch]pp")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if not (match := INCLUDE.match(line)):
                    continue
                place, included = f"{path.relative_to(root)}:{number}", match[1]
                source, parts = path.relative_to(root).parts, Path(included).parts
                if parts[0] in forbidden or ".." in parts:
                    yield f"{place}: {layer}/ may not include {included}"
                elif crosses_folders(source, parts):
                    yield f"{place}: {layer}/{source[1]} may not include {included}"
                elif path.suffix == ".hpp" and included.startswith(HEAVY):
                    yield f"{place}: include {included} from a .cpp file only"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    if found := list(faults(root)):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
