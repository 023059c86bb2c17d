import os
import shutil
import signal
import tempfile
from importlib import import_module
from pathlib import Path

import pytest
from support import ROOT, Sandbox

from mcpbudget.core.signals import numbers_of

# Of the tests that run a command, `make quick` has only these files'.
CORE_COMMAND_TESTS = {"test_cli", "test_fix", "test_lock", "test_rules", "test_stored", "test_use"}


def pytest_configure():
    # A background job starts with these ignored, and the commands under test would inherit that.
    for number in numbers_of("SIGINT", "SIGQUIT"):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    # Many tests wait for a server's time-out or for the disk, so one more worker keeps cores busy.
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    for item in items:
        if "gemini" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if "box" in item.fixturenames and item.path.stem not in CORE_COMMAND_TESTS:
            item.add_marker(pytest.mark.thorough)


@pytest.fixture
def box():
    # Not in the temp folder: Gemini CLI skips system settings below a world-writable folder.
    root = Path(tempfile.mkdtemp(prefix=".mcpbudget-test-", dir=Path.home())).resolve()
    sandbox = Sandbox(root)
    yield sandbox
    sandbox.close()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture(scope="session")
def sdks():
    """Imports them once, where each forked run would take a second to."""
    for api in ("gemini_api", "openai_api"):
        import_module(f"mcpbudget.models.{api}")


@pytest.fixture
def gemini(box):
    """Puts the real Gemini CLI on the sandbox's PATH."""
    folder = os.environ.get("GEMINI_FOLDER", ROOT / ".tools" / "node_modules" / ".bin")
    if not (shutil.which("node") and shutil.which("gemini", path=folder)):
        reason = "needs Node.js and Gemini CLI; `make test` installs the latter"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    box.env["PATH"] = f"{folder}{os.pathsep}{box.env['PATH']}"
    return shutil.which("gemini", path=folder)


@pytest.fixture
def snapshot():
    """Compares with a file in tests/snapshots. UPDATE_SNAPSHOTS=1 writes it instead."""

    def compare(name, text):
        path = ROOT / "tests" / "snapshots" / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_bytes(text.encode())
        assert text == path.read_text(encoding="utf-8")

    return compare
