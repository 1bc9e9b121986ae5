import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from glovetools.cli import main
from glovetools.runtime.errors import ResourceError
from glovetools.runtime.job import Job

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
# nohup and a script's `&` have these ignored, and so would every command that a test starts and signals.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

ROOT = Path(__file__).parents[1]
_MODULES = """
    _pyio calendar codecs difflib email filecmp fileinput ftplib glob gzip inspect json logging os pathlib
    posixpath random re shutil smtplib socket statistics string subprocess tempfile textwrap threading
"""


@pytest.fixture(scope="session")
def english(tmp_path_factory):
    """The path of about 300 kB of lowercased, tokenised English. Tests share it, so never write to it."""
    script = [sys.executable, ROOT / "scripts/docstrings.py", *_MODULES.split()]
    lines = subprocess.check_output(script, encoding="utf-8").lower().splitlines()
    path = tmp_path_factory.mktemp("english") / "corpus.txt"
    path.write_text("".join(" ".join(re.findall(r"[a-z0-9]+", line)) + "\n" for line in lines))
    return path


@pytest.fixture(scope="session")
def gpu():
    """A job on this machine's GPU."""
    try:
        return Job.create(2, device="cuda")
    except ResourceError as error:
        pytest.skip(f"no GPU: {error}")


@pytest.fixture
def glove(tmp_path, monkeypatch):
    """Run the command in a scratch folder. It must exit with `code`, and never with a traceback."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", code=0, **options):
        command = [sys.executable, "-m", "glovetools", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **options)
        result.stderr = result.stderr.decode()
        assert "Traceback" not in result.stderr
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture
def glove_here(tmp_path, monkeypatch):
    """Like `glove`, but in this process, which is far quicker. Returns the message of a failure."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        arguments = list(map(str, arguments))
        status, message = main.outcome(lambda: main.glove.main(arguments, standalone_mode=False))
        assert status == code, message
        return message

    return run
