"""Random JSON: any value, values that nearly fit a schema, and text as people write it."""

import json

_STRINGS = ["", "a", "// no", "/* no */", 'q"q', "\\", "日本語", "😀", "$VAR", "\n", ",]}"]
_SCALARS = [None, True, False, 0, -1, 1.5, 1e30, 10**20, *_STRINGS]
_SCALARS_BY_TYPE = {"string": "x", "integer": 1, "number": 1.5, "boolean": True, "null": None}


def random_value(rng, depth=0):
    # The deeper a value is, the likelier it is to be a scalar.
    roll = rng.random() + depth / 5
    if roll >= 0.6:
        return rng.choice(_SCALARS)
    size = rng.randint(0, 4)
    if roll >= 0.35:
        return [random_value(rng, depth + 1) for _ in range(size)]
    return {rng.choice(_STRINGS): random_value(rng, depth + 1) for _ in range(size)}


def valid_value(rng, schema):
    """A value that fits the schema."""
    if schema is True:
        return random_value(rng)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    type_name = schema.get("type", "object")
    if isinstance(type_name, list):
        type_name = rng.choice(type_name)
    if type_name == "object":
        return _valid_object(rng, schema)
    if type_name == "array":
        return _valid_list(rng, schema.get("items", True))
    limits = [schema[keyword] for keyword in ("minimum", "maximum") if keyword in schema]
    if limits:
        return rng.choice(limits)
    return _SCALARS_BY_TYPE[type_name]


def _valid_object(rng, schema):
    value = {}
    for key, member_schema in schema.get("properties", {}).items():
        if key in schema.get("required", []) or rng.random() < 0.7:
            value[key] = valid_value(rng, member_schema)
    if schema.get("additionalProperties"):
        value["other"] = valid_value(rng, schema["additionalProperties"])
    return value


def _valid_list(rng, item_schema):
    if item_schema is not True and "$ref" in item_schema:
        return []  # The schema refers to itself, so its items could nest without end.
    return [valid_value(rng, item_schema) for _ in range(rng.randint(0, 2))]


def change_one_place(rng, value):
    """Adds, removes or replaces one member somewhere in an object, which may leave it valid."""
    container = rng.choice(list(_containers_in(value)))
    if isinstance(container, list):
        container.append(random_value(rng))
        return
    if not container or rng.random() < 0.2:
        container["unknown"] = random_value(rng)
        return
    key = rng.choice(list(container))
    if rng.random() < 0.25:
        del container[key]
    elif isinstance(container[key], int):
        # These lie just outside a limit, or equal the number in Python but not in JSON.
        number = container[key]
        container[key] = rng.choice([number - 1, number + 1, bool(number)])
    else:
        container[key] = random_value(rng)


def _containers_in(value):
    if isinstance(value, dict):
        members = value.values()
    elif isinstance(value, list):
        members = value
    else:
        return
    yield value
    for member in members:
        yield from _containers_in(member)


def commented(rng, value):
    """The value as JSON text with random whitespace and comments."""
    newline = rng.choice(["\n", "\r\n"])
    indent_unit = rng.choice(["  ", "    ", "\t"])

    def gap(depth):
        number = rng.randrange(10**6)  # It tells one comment from another.
        line_break = newline + indent_unit * depth
        block_comment = f' /* {number} "x", */ '
        line_comment = f" // {number} }}{line_break}"
        return rng.choice(["", " ", line_break, line_break, block_comment, line_comment])

    def join(members, depth):
        return ",".join(gap(depth + 1) + member for member in members) + gap(depth)

    def write(value, depth):
        if isinstance(value, dict):
            members = []
            for key, member in value.items():
                members.append(f"{write(key, 0)}: {write(member, depth + 1)}")
            return "{" + join(members, depth) + "}"
        if isinstance(value, list):
            items = [write(item, depth + 1) for item in value]
            return "[" + join(items, depth) + "]"
        return json.dumps(value, ensure_ascii=False)

    return gap(0) + write(value, 0) + gap(0)
