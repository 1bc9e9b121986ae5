"""The manual's examples run as they are printed."""

import itertools
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sysconfig.get_path("scripts")
UNATTENDED = ROOT / "docs/unattended.md"


def blocks(page, *languages):
    fenced = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text())
    return [(language, code) for language, code in fenced if language in languages]


def run(command, **options):
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result.stdout + result.stderr


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, english):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", SCRIPTS, prepend=os.pathsep)
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    english.copy("corpus.txt")


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks(page, "sh", "python")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples(page):
    """Python blocks share their names, and neighbouring shell blocks share a shell."""
    examples, names = blocks(page, "sh", "python"), {"__name__": "__main__"}
    if any(re.search(r"--cluster|cluster=|\bray\b", code) for _, code in examples):
        pytest.importorskip("ray")
    for language, group in itertools.groupby(examples, lambda block: block[0]):
        code = "".join(code for _, code in group)
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            assert not re.search(r"Traceback|glove.*: error: ", run(["bash", "-ex", "-c", code]))


def test_the_makefile_recipe(glove_here):
    [(_, recipe)] = blocks(UNATTENDED, "make")
    Path("Makefile").write_text(recipe)
    assert run(["make"]).count("glove ") == 4
    assert "glove " not in run(["make"])
    glove_here("run", "corpus.txt", "--window-size", 10, "--vector-size", 100, "-o", "direct.txt")
    assert Path("vectors.txt").read_bytes() == Path("direct.txt").read_bytes()
    Path("corpus.txt").write_bytes(Path("corpus.txt").read_bytes()[:50_000])
    assert run(["make"]).count("glove ") == 4
    assert Path("vectors.txt").read_bytes() != Path("direct.txt").read_bytes()


def test_the_crontab_recipe_in_a_bare_environment(tmp_path):
    [(_, table)] = blocks(UNATTENDED, "crontab")
    *_, command = table.splitlines()[-1].split(maxsplit=5)
    assert "%" not in command  # cron would read it as a newline.
    (tmp_path / "glovetools/.venv").mkdir(parents=True)
    (tmp_path / "glovetools/.venv/bin").symlink_to(SCRIPTS)
    (folder := tmp_path / "vectors").mkdir()
    Path("corpus.txt").move_into(folder)
    bare = {"HOME": str(tmp_path), "LOGNAME": "somebody", "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}
    assert run(["/bin/sh", "-c", command], env=bare) == ""  # So cron mails nothing.
    assert (vectors := (folder / "vectors.txt").read_bytes()).startswith(b"the ")
    (folder / "corpus.txt").write_bytes(b"\xff")
    result = subprocess.run(["/bin/sh", "-c", command], env=bare, input=b"", capture_output=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert (folder / "vectors.txt").read_bytes() == vectors
