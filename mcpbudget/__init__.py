"""Know exactly which MCP tools Gemini CLI will send, and keep them within a budget."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcpbudget.api import Finding, Report, Server, Tool, UserError, check

__all__ = ["Finding", "Report", "Server", "Tool", "UserError", "check"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The API loads on first use, since the command line does not need it."""
    if name in __all__:
        return getattr(import_module("mcpbudget.api"), name)
    raise AttributeError(f"module 'mcpbudget' has no attribute {name!r}")
