"""Know exactly which MCP tools Gemini CLI will send, and keep them within a budget."""

__version__ = "0.1.0"
