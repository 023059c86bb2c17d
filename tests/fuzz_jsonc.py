"""Fuzzes the JSONC parser and editor against the standard `json` module. `make fuzz` runs it.

The arguments are libFuzzer's. An input is a JSONC text, a zero byte, and bytes that choose edits.
"""

import json
import random
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris
from random_json import commented, random_value

with atheris.instrument_imports(include=["mcpbudget"]):
    from jsonc_model import INVALID, check_edits, read, without_comments

    from mcpbudget.core.errors import LimitError
    from mcpbudget.core.source import decode, encode
    from mcpbudget.syntax.jsonc import JsoncError, parse_text, repaired

MOST_EDITS = 8


class Choices:
    """Chooses as `random.Random` does, but by the fuzzer's bytes."""

    def __init__(self, data):
        self.numbers = iter(data)

    def choice(self, options):
        return options[next(self.numbers, 0) % len(options)]


def check_repair(text, error):
    """A repair ends the error, and changes nothing but commas and spaces."""
    fixed = repaired(text, error.fix)
    assert fixed != text
    assert not Counter(fixed) - Counter(text) - Counter(" " * len(text))
    assert re.sub(r"[,\s\ufeff]", "", fixed) == re.sub(r"[,\s\ufeff]", "", text)
    try:
        parse_text(fixed)
    except JsoncError as later:
        assert later.fix != error.fix or later.replacement is None
    except LimitError:
        pass


def check_places(document):
    for pointer, node in document.root.walk():
        assert json.dumps(parse_text(document.raw(node)).root.value) == json.dumps(node.value)
        assert document.pointer_at(node.head) == pointer
        assert document.pointer_at(node.end - 1) == pointer


def check(data):
    written, _, choices = data.partition(b"\0")
    text = decode(written)
    try:
        document = parse_text(text)
    except LimitError:
        assert text.count("[") + text.count("{") > 100
        return
    except JsoncError as error:
        assert read(text) is INVALID
        assert 0 <= error.location.start <= len(text)
        if error.replacement is not None:
            check_repair(text, error)
        return
    assert read(text) is not INVALID
    # Our parser rounds a very long integer, as JavaScript does.
    if re.search(r"\d{299}", text):
        return
    assert json.dumps(document.root.value) == json.dumps(json.loads(without_comments(text)))
    check_places(document)
    with suppress(LimitError):
        check_edits(text, Choices(choices), min(MOST_EDITS, len(choices) // 4))


if __name__ == "__main__":
    with TemporaryDirectory() as corpus:
        rng = random.Random(1)
        for number in range(200):
            seed = commented(rng, {"a": random_value(rng), "b": ["a", "b"], "c": {}})
            Path(corpus, str(number)).write_bytes(encode(seed) + b"\0" + rng.randbytes(32))
        atheris.Setup([*sys.argv, "-max_len=600", corpus], check)
        atheris.Fuzz()
