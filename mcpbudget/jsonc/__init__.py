"""JSON with comments, read as Gemini CLI reads it: parse with positions, edit by splicing."""

from mcpbudget.jsonc.parse import JsoncError, parse, parse_text
from mcpbudget.jsonc.tree import Document, Node

__all__ = ["Document", "JsoncError", "Node", "parse", "parse_text"]
