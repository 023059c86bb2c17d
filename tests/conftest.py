import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import ROOT, Sandbox


def pytest_collection_modifyitems(items):
    for item in items:
        if "gemini" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def box():
    # Not in the temp folder: Gemini CLI skips system settings below a world-writable folder.
    root = Path(tempfile.mkdtemp(prefix=".mcpbudget-test-", dir=Path.home())).resolve()
    sandbox = Sandbox(root)
    yield sandbox
    sandbox.close()
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def gemini(box):
    """Puts the real Gemini CLI on the sandbox's PATH."""
    folder = ROOT / ".tools" / "node_modules" / ".bin"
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
