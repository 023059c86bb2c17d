"""Seeded properties of the parser, the splicing edits and the quick schema check."""

import json
import random

import pytest
from jsonschema import Draft202012Validator
from random_json import commented, random_value

from mcpbudget.core.schema import SCHEMAS, load_schema, plainly_valid
from mcpbudget.jsonc import JsoncError, edit, parse_text


def standard(text):
    def refuse(constant):
        raise ValueError(constant)

    try:
        return [json.loads(text, parse_constant=refuse)]
    except ValueError:
        return None


def ours(text):
    try:
        return [parse_text(text).root.value]
    except JsoncError:
        return None


def test_comments_change_nothing_and_every_node_knows_its_place():
    rng = random.Random(1)
    for _ in range(500):
        value = random_value(rng)
        document = parse_text(commented(rng, value))
        assert document.root.value == value
        assert all(ours(document.raw(node)) == [node.value] for _, node in document.root.walk())


def test_damaged_text_is_judged_as_the_standard_module_judges_it():
    rng, refused = random.Random(2), 0
    for _ in range(3000):
        text = json.dumps(random_value(rng), ensure_ascii=rng.random() < 0.5).replace("/", "|")
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *',:"\\{}[]0-.e \n\tx']) + text[at + rng.randint(0, 1) :]
        assert ours(text) == standard(text), text
        refused += standard(text) is None
    assert 1000 < refused < 2900


def test_edits_change_one_value_and_keep_every_comment():
    rng = random.Random(3)
    for _ in range(500):
        value = {f"k{it}": rng.choice([it, "x", [1, 2]]) for it in range(rng.randint(0, 4))}
        text = commented(rng, value)
        comments, added = edit.comments_in(text), random_value(rng)
        text = edit.extend(edit.set_value(text, ("new", "inner"), added), ("list",), ["a"])
        assert ours(text) == [{**value, "new": {"inner": added}, "list": ["a"]}]
        for key in rng.sample(["new", "list"], 2):
            text = edit.remove(text, (key,))
        assert ours(text) == [value]
        assert edit.comments_in(text) == comments


@pytest.mark.parametrize("name", [it.name.partition(".")[0] for it in sorted(SCHEMAS.iterdir())])
def test_the_quick_check_passes_only_what_jsonschema_passes(name):
    schema, rng = load_schema(name), random.Random(4)
    Draft202012Validator.check_schema(schema)

    def near(schema):
        if not isinstance(schema, dict) or rng.random() < 0.05:
            return random_value(rng)
        if "enum" in schema:
            return rng.choice(schema["enum"])
        if "items" in schema:
            return [near(schema["items"])]
        if "properties" in schema:
            return {key: near(it) for key, it in schema["properties"].items() if rng.random() < 0.9}
        if "additionalProperties" in schema:
            return {"x": near(schema["additionalProperties"])}
        return {"string": "x", "integer": 1, "number": 1.5, "boolean": True}.get(
            str(schema.get("type"))
        )

    validator = Draft202012Validator(schema)
    for value in (near(schema) for _ in range(200)):
        assert not plainly_valid(value, schema) or validator.is_valid(value)
