"""What the command tells a shell, and what it says about itself."""

import os
import shutil
import subprocess
import sysconfig
from importlib.metadata import version

import pytest

from glovetools._native.trainer import INSTRUCTION_SETS

CASES = [
    ("glove ne", "neighbors"),
    ("glove train --vector-s", "--vector-size"),
    ("glove run --objective sg", "sgns"),
]
# Each loads the script as docs/install.md says, and prints the candidates for $LINE. bash and zsh complete
# only at a terminal, so their scripts stand in for the line editor.
SHELLS = {
    "bash": """
        eval "$(_GLOVE_COMPLETE=bash_source glove)"
        COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _glove_completion glove; echo "${COMPREPLY[@]}"
    """,
    "zsh": """
        autoload -U compinit; compinit -D -i
        eval "$(_GLOVE_COMPLETE=zsh_source glove)"
        _describe() { print -l -- ${${(P)3}%%:*} }; compadd() { print -l -- ${(P)@[-1]} }
        words=(${=LINE}); CURRENT=$#words; $_comps[glove]
    """,
    "fish": "_GLOVE_COMPLETE=fish_source glove | source; complete --do-complete $LINE | cut -f 1",
}


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(("line", "expected"), CASES)
def test_a_shell_completes_commands_options_and_choices(tmp_path, monkeypatch, shell, line, expected):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LINE", line)
    result = subprocess.run([shell, "-c", SHELLS[shell]], input="", capture_output=True, text=True)
    assert result.stdout.split() == [expected], result.stderr


@pytest.mark.parametrize("chosen", ["", *INSTRUCTION_SETS])
def test_the_version_names_the_instruction_set(glove_here, monkeypatch, capsys, chosen):
    monkeypatch.setenv("GLOVE_ISA", chosen)
    glove_here("--version")
    assert capsys.readouterr().out == f"glove {version('glovetools')} ({chosen or INSTRUCTION_SETS[0]})\n"


def test_an_unknown_instruction_set_is_refused(glove_here, monkeypatch):
    monkeypatch.setenv("GLOVE_ISA", "mmx")
    assert "portable" in glove_here("--version", code=1)
