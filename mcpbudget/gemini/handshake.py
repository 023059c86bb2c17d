"""What Gemini CLI tells a server about itself, and the limits that it keeps with one."""

from pathlib import Path
from typing import Any

from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.connection import CLIENT_NAME

# Gemini CLI offers the first, and accepts any of them in return.
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07")

# A server's `timeout` applies to these. Prompts and resources get a minute whatever it says.
REQUESTS_WITH_OWN_TIMEOUT = ("initialize", "tools/list")
# If a server announces a change and lists the same tools, Gemini CLI asks once more this late.
REFRESH_RETRY_SECONDS = 0.5
LONGEST_LINE_BYTES = 10 * 2**20
# Gemini CLI never reads a server's stderr. Its buffers take about this much more than a pipe does.
STDERR_BYTES_BUFFERED = 256 * 2**10


def initialize_params() -> dict[str, Any]:
    return {
        "protocolVersion": PROTOCOL_VERSIONS[0],
        "capabilities": {"roots": {"listChanged": True}},
        "clientInfo": {"name": CLIENT_NAME, "version": MODELLED_RELEASE},
    }


def roots_result(folder: Path) -> dict[str, Any]:
    """The answer to a server's `roots/list`."""
    return {"roots": [{"uri": folder.as_uri(), "name": folder.name}]}
