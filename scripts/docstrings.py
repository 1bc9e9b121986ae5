"""Print the docstrings of Python's standard library as English text, a paragraph a line.

Usage: docstrings.py [MODULE...]

Modules are parsed, never imported. With none named, it reads them all.
"""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

_WITHOUT_PROSE = {"dist-packages", "encodings", "idle_test", "pydoc_data", "site-packages", "test", "tests"}


def _sources(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py":
            yield path
        elif path.is_dir() and path.name not in _WITHOUT_PROSE:
            yield from _sources(path)


def _docstrings(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    yield ast.get_docstring(node) or ""
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _docstrings(child)


def paragraphs(modules: Sequence[str] = ()) -> Iterator[str]:
    """Yield each paragraph once, leaving out examples and tables."""
    library, seen = Path(sysconfig.get_path("stdlib")), set()
    for path in _sources(library):
        if modules and path.relative_to(library).parts[0].removesuffix(".py") not in modules:
            continue
        for docstring in _docstrings(ast.parse(path.read_bytes())):
            for paragraph in re.split(r"\n\s*\n", docstring):
                line = " ".join(paragraph.split())
                is_prose = ">>>" not in line and 3 * sum(map(str.isalpha, line)) > 2 * len(line)
                if is_prose and line.isprintable() and line not in seen:
                    seen.add(line)
                    yield line


if __name__ == "__main__":
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in paragraphs(sys.argv[1:]))
