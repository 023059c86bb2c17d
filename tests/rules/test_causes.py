"""Causes outside a server's entry: the environment, the folder, and a tool's schema."""

import pytest
from support import SECRET, USER, listed, stub

from mcpbudget.gemini.catalog import tool_from


@pytest.mark.parametrize(
    ("entry", "shell", "said"),
    [
        (listed("x", env={"PYTHONPATH": "src"}), {}, "drops PYTHONPATH"),
        (listed("x"), {"PAINT_API_KEY": SECRET}, "withholds it from paint"),
        (listed("x", env={"PAINT_API_KEY": "$PAINT_API_KEY"}), {"PAINT_API_KEY": SECRET}, None),
        (listed("x"), {"OTHER_API_KEY": SECRET, "PAINT_COLOUR": "red"}, None),
        (listed("x"), {"GEMINI_CLI_HOME": "../elsewhere"}, "GEMINI_CLI_HOME hides paint"),
        ({"command": "stdio"}, {}, "name of a transport"),
    ],
)
def test_the_cause_is_named(box, entry, shell, said):
    box.servers({"paint": entry}, USER)
    done = box.check(env=shell)
    assert said in done.out if said else done.rules == []
    assert SECRET not in done.text


def test_an_extensions_folder_is_told_how_to_check_it(box):
    box.write("gemini-extension.json", {"name": "kit", "version": "1.0.0"})
    assert "check gemini-extension.json" in box.check().out


def test_a_sub_agent_is_told_the_sent_name(box):
    box.servers({"docs": stub("lookup")})
    box.write(".gemini/agents/a.md", "---\nname: a\ndescription: b\ntools: [lookup]\n---\nHello")
    assert "write mcp_docs_lookup" in box.check("--probe").out


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"properties": {"a": {"type": "double"}}}, '"double" at properties.a.type'),
        ({"$defs": {"a": {"required": True}}}, "true at $defs.a.required"),
        ({"properties": {"a": {"items": [{}]}}}, "a list as items at properties.a.items"),
        ({"properties": {"items": {"type": ["string", "null"], "prefixItems": [{}]}}}, None),
    ],
)
def test_a_schema_is_held_against_json_schemas_own(schema, said):
    risks = tool_from({"name": "a", "inputSchema": {"type": "object", **schema}}).risks
    assert said in risks[0] if said else risks == ()
