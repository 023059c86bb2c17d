"""The few places where JavaScript and Python treat a JSON value differently."""

import json
import math
import re
from typing import Any

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def truthy(value: Any) -> bool:
    """In JavaScript, an empty list or object is true."""
    return isinstance(value, list | dict) or bool(value)


def to_string(value: Any) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value)


def string_length(text: str) -> int:
    """`text.length`, which counts UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def stringified_length(value: Any) -> int:
    """`JSON.stringify(value).length`, which counts UTF-16 units."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    length = string_length(text)
    # JavaScript writes a lone surrogate as an escape, which is five characters longer.
    length += 5 * len(_LONE_SURROGATE.findall(text))
    # The two languages spell some numbers differently, such as 1.0 and 1e-07.
    for number in _numbers_in(text):
        length += _number_length(float(number)) - len(number)
    return length


def _numbers_in(text: str) -> list[str]:
    """Every number in a JSON text, as it is written there."""
    numbers: list[str] = []
    collect = numbers.append
    json.loads(text, parse_int=collect, parse_float=collect, parse_constant=collect)
    return numbers


def _number_length(number: float) -> int:
    """The number of characters that `JSON.stringify` writes for a number."""
    if not math.isfinite(number):
        return len("null")
    if number == 0:
        return len("0")
    if number < 0:
        return len("-") + _number_length(-number)
    mantissa, _, exponent = repr(number).partition("e")
    whole, _, fraction = mantissa.partition(".")
    significant = (whole + fraction).lstrip("0")
    digits = len(significant.rstrip("0"))
    # The position of the decimal point: 4 for 1200, 1 for 1.2 and -2 for 0.0012.
    point = len(significant) - len(fraction) + int(exponent or 0)
    if digits <= point <= 21:  # 1200
        return point
    if 0 < point <= 21:  # 1.2
        return digits + len(".")
    if -6 < point <= 0:  # 0.0012
        return len("0.") + abs(point) + digits
    exponent_length = len(f"e{point - 1:+}")
    if digits == 1:  # 1e+30
        return digits + exponent_length
    return digits + len(".") + exponent_length  # 1.2e+30
