"""Decoding files, and seeded properties of the parser, the edits and the quick schema check."""

import codecs
import json
import random
from pathlib import Path

import pytest
from jsonc_model import check_edits
from jsonschema import Draft202012Validator
from random_json import change_one_place, commented, random_value, valid_value

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import source_of
from mcpbudget.core.source import encode
from mcpbudget.syntax.edit import Editor, comments_in
from mcpbudget.syntax.jsonc import JsoncError, parse, parse_text
from mcpbudget.syntax.schema import SCHEMAS, load_schema, plainly_valid

INVALID = object()
SCHEMA_NAMES = [path.name.removesuffix(".schema.json") for path in sorted(SCHEMAS.iterdir())]

TEXT = '{"name": "é日本😀"}'
OTHER_ENCODINGS = [
    (codecs.BOM_UTF8, "utf-8", "starts with a byte order mark (BOM)"),
    (codecs.BOM_UTF16_LE, "utf-16-le", "is saved as UTF-16"),
    (codecs.BOM_UTF16_BE, "utf-16-be", "is saved as UTF-16"),
    (codecs.BOM_UTF32_LE, "utf-32-le", "is saved as UTF-32"),
    (codecs.BOM_UTF32_BE, "utf-32-be", "is saved as UTF-32"),
    (b"", "utf-16-le", "is saved as UTF-16"),
    (b"", "utf-16-be", "is saved as UTF-16"),
    (b"", "utf-32-le", "is saved as UTF-32"),
    (b"", "utf-32-be", "is saved as UTF-32"),
]


def decoded(data):
    return source_of(Path("settings.json"), data)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"1",
        TEXT.encode(),
        '{"name": "café"}'.encode("cp1252"),
        "// 日本語\r\n{}".encode("shift_jis"),
        TEXT.encode()[:-3],
    ],
)
def test_utf8_and_undecodable_files_are_kept_byte_for_byte(data):
    source = decoded(data)
    assert source.encoding == "utf-8"
    assert encode(source.text) == data


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_damaged_file_in_another_encoding_names_that_cause(encoding):
    with pytest.raises(UserError, match=f"{encoding[:6].upper()}, and is cut off"):
        decoded(TEXT.encode(encoding)[:-1])


def test_a_stray_byte_after_a_bom_is_kept():
    data = b'{"name": "caf\xe9"}'
    assert encode(decoded(codecs.BOM_UTF8 + data).text) == data


@pytest.mark.parametrize(("bom", "encoding", "cause"), OTHER_ENCODINGS)
def test_other_encodings_are_read_but_are_an_error_in_settings(bom, encoding, cause):
    source = decoded(bom + TEXT.encode(encoding))
    assert source.text == TEXT
    assert parse(source, any_encoding=True).root.value == json.loads(TEXT)
    with pytest.raises(JsoncError) as raised:
        parse(source)
    assert raised.value.message == f"the file {cause}"


@pytest.mark.parametrize(("bom", "encoding", "cause"), OTHER_ENCODINGS)
def test_a_file_cut_at_any_byte_is_a_syntax_error(bom, encoding, cause):
    data = bom + TEXT.encode(encoding)
    for length in range(len(data)):
        with pytest.raises(UserError):
            parse(decoded(data[:length]), any_encoding=True)


def read_by_standard_module(text):
    def refuse(constant):
        raise ValueError(constant)

    try:
        return json.loads(text, parse_constant=refuse)
    except ValueError:
        return INVALID


def read_by_us(text):
    try:
        return parse_text(text).root.value
    except JsoncError:
        return INVALID


def damaged(rng, text):
    """The text with one character inserted, removed or replaced."""
    start = rng.randrange(len(text) + 1)
    end = start + rng.randint(0, 1)
    replacement = rng.choice(["", *',:"\\{}[]0-.e \n\tx'])
    return text[:start] + replacement + text[end:]


def test_comments_change_nothing_and_every_node_knows_its_place():
    rng = random.Random(1)
    for _ in range(500):
        value = random_value(rng)
        document = parse_text(commented(rng, value))
        assert document.root.value == value
        for _pointer, node in document.root.walk():
            assert read_by_us(document.raw(node)) == node.value


def test_damaged_text_is_judged_as_the_standard_module_judges_it():
    rng = random.Random(2)
    refused = 0
    for _ in range(3000):
        text = json.dumps(random_value(rng), ensure_ascii=rng.random() < 0.5)
        # Without slashes, the damage cannot start a comment, which only our parser accepts.
        text = damaged(rng, text.replace("/", "|"))
        expected = read_by_standard_module(text)
        assert read_by_us(text) == expected, text
        if expected is INVALID:
            refused += 1
    assert 1000 < refused < 2900


def test_edits_change_one_value_and_keep_every_comment():
    rng = random.Random(3)
    for _ in range(500):
        value = {}
        for number in range(rng.randint(0, 4)):
            value[f"k{number}"] = rng.choice([number, "x", [1, 2]])
        text = commented(rng, value)
        comments = comments_in(text)

        added = random_value(rng)
        editor = Editor(text)
        editor.set_value(("new", "inner"), added)
        editor.extend(("list",), ["a"])
        text = editor.text
        assert read_by_us(text) == {**value, "new": {"inner": added}, "list": ["a"]}

        editor = Editor(text)
        for key in rng.sample(["new", "list"], 2):
            editor.remove((key,))
        text = editor.text
        assert read_by_us(text) == value
        assert comments_in(text) == comments


def test_many_edits_in_one_editor_agree_with_plain_values():
    rng = random.Random(5)
    for _ in range(300):
        check_edits(commented(rng, {"a": random_value(rng), "b": ["a", "b"], "c": {}}), rng, 8)


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [
        ('{\n  "a": 1,\n  "b": 2\n}', "a", '{\n  "b": 2\n}'),
        ('{\n  "a": 1,\n  "b": 2\n}', "b", '{\n  "a": 1\n}'),
        ('{"a": 1, "a": 2}', "a", '{"a": 1}'),
        # A carriage return alone does not end a comment.
        ('{ // c\n  "a": 1,\r  "b": 2\n}', "a", '{ // c\n  \r  "b": 2\n}'),
        ('{ // c\n  "a": 1\r}', "a", "{ // c\n  \r}"),
        # A comment between a key and its value stays.
        ('{"a": /* c: */ 1, "b": 2}', "a", '{/* c: */  "b": 2}'),
        ('{"b": 2, "a" // c:\n: 1}', "a", '{"b": 2 // c:\n }'),
    ],
)
def test_removing_a_member(before, key, after):
    editor = Editor(before)
    editor.remove((key,))
    assert editor.text == after


@pytest.mark.parametrize("pointer", [("a", 1), ("a", 1, "b"), (0,), ("b", 0)])
def test_a_missing_list_item_cannot_be_set(pointer):
    editor = Editor('{"a": [1]}')
    with pytest.raises(UserError, match="there is no list item"):
        editor.set_value(pointer, 2)
    assert editor.text == '{"a": [1]}'


@pytest.mark.parametrize("name", SCHEMA_NAMES)
def test_the_quick_check_passes_only_what_jsonschema_passes(name):
    schema = load_schema(name)
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    rng = random.Random(4)
    passed = 0
    invalid = 0
    for _ in range(300):
        value = valid_value(rng, schema)
        assert plainly_valid(value, schema), value
        if rng.random() < 0.7:
            change_one_place(rng, value)
        is_valid = validator.is_valid(value)
        if plainly_valid(value, schema):
            assert is_valid, value
            passed += 1
        if not is_valid:
            invalid += 1
    # The comparison shows something only if many values fall on each side of it.
    assert passed >= 75
    assert invalid >= 75
