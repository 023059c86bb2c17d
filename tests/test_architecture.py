"""What docs/architecture.md says and import-linter cannot check."""

import ast
import re

from support import ROOT

PACKAGE = ROOT / "mcpbudget"
GEMINI_NAME = re.compile(
    r"mcpServers|(in|ex)cludeTools|httpUrl|(adminP|p)olicyPaths|toolName|mcpName|GEMINI_\w+"
    r"|mcp_\*?|(mcp|tools)\.(allowed|excluded?|core)|(~/)?\.gemini(/.*)?|settings\.json"
)


def gemini_names_in(source):
    """Strings that are one of Gemini CLI's names. A sentence may mention them."""
    names = []
    for node in ast.walk(ast.parse(source)):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and GEMINI_NAME.fullmatch(node.value):
            names.append(node.value)
    return names


def test_only_gemini_and_the_rules_spell_gemini_names():
    spelled = {}
    for path in PACKAGE.rglob("*.py"):
        names = gemini_names_in(path.read_text(encoding="utf-8"))
        if names:
            spelled.setdefault(path.relative_to(PACKAGE).parts[0], []).append((path.name, names))
    assert spelled.pop("gemini")
    assert spelled.pop("rules")
    assert spelled == {}
