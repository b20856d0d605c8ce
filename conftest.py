import sys
from pathlib import Path

import hypothesis
import pytest

# Test what is installed. The source tree's tokfw/ would hide it, and may have no kernels.
ROOT = Path(__file__).resolve().parent
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]

hypothesis.settings.register_profile(
    "tokfw",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("tokfw")


def pytest_collect_directory(path, parent):
    """Plain folders, or pytest runs each plugin's __init__.py again as `plugins.NAME`."""
    return pytest.Dir.from_parent(parent, path=path)
