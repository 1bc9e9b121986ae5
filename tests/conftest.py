import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
