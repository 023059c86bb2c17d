"""The few places where JavaScript and Python treat a JSON value differently."""

import json
import math
import re
from typing import Any

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def truthy(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


def to_string(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def stringified_length(value: Any) -> int:
    """`JSON.stringify(value).length`, which counts UTF-16 units."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    numbers: list[str] = []  # the two languages spell some of these differently
    note = numbers.append
    json.loads(text, parse_int=note, parse_float=note, parse_constant=note)
    respelt = sum(_number_length(float(number)) - len(number) for number in numbers)
    escapes = 5 * len(_LONE_SURROGATE.findall(text))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2 + escapes + respelt


def _number_length(number: float) -> int:
    if not math.isfinite(number):
        return len("null")
    if number == 0:
        return 1
    mantissa, _, power = repr(abs(number)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    significant = (whole + fraction).lstrip("0")
    point = len(significant) - len(fraction) + int(power or 0)
    digits = len(significant.rstrip("0"))
    if 0 < point <= 21:
        length = point if digits <= point else digits + 1
    elif -6 < point <= 0:
        length = 2 - point + digits
    else:
        length = digits + (digits > 1) + 2 + len(str(abs(point - 1)))
    return length + (number < 0)
