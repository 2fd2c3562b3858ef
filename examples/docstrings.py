"""Write the docstrings of Python's standard library to a CSV file: real text that every machine has.

Usage: python examples/docstrings.py docstrings.csv

The modules are parsed, never imported, so none of their code runs.
"""

import ast
import csv
import sys
import sysconfig
import warnings
from pathlib import Path

SKIPPED = {"test", "tests", "idle_test", "idlelib", "lib2to3", "turtledemo", "site-packages", "dist-packages"}
MIN_WORDS = 12


def docstrings(node, name):
    """The dotted name and docstring of a module, class or function, and of those defined in it."""
    if len((text := ast.get_docstring(node) or "").split()) >= MIN_WORDS:
        yield name, text.encode(errors="replace").decode()
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from docstrings(child, f"{name}.{child.name}")


def main(output):
    warnings.simplefilter("ignore")  # Of old escape sequences in the parsed files.
    library = Path(sysconfig.get_path("stdlib"))
    found = {}
    for path in sorted(library.rglob("*.py")):
        parts = path.relative_to(library).with_suffix("").parts
        if SKIPPED.isdisjoint(parts):
            module = ".".join(parts).removesuffix(".__init__")
            found.update(docstrings(ast.parse(path.read_bytes()), module))
    with Path(output).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "package", "docstring"])
        writer.writerows([name, name.split(".")[0], text] for name, text in found.items())
    print(f"Wrote {len(found):,} docstrings to {output}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
