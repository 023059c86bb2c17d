"""Random JSON, written the many ways that people write it."""

import json

_STRINGS = ["", "a", "// no", "/* no */", 'q"q', "\\", "日本語", "😀", "$VAR", "\n", ",]}"]
_SCALARS = [None, True, False, 0, -1, 1.5, 1e30, 10**20, *_STRINGS]


def random_value(rng, depth=0):
    kind = rng.random() + depth / 5
    if kind < 0.35:
        return {
            rng.choice(_STRINGS): random_value(rng, depth + 1) for _ in range(rng.randint(0, 4))
        }
    if kind < 0.6:
        return [random_value(rng, depth + 1) for _ in range(rng.randint(0, 4))]
    return rng.choice(_SCALARS)


def commented(rng, value):
    newline, unit = rng.choice(["\n", "\r\n"]), rng.choice(["  ", "    ", "\t"])

    def gap(depth):
        number, line = rng.randrange(10**6), newline + unit * depth
        return rng.choice(["", " ", line, line, f' /* {number} "x", */ ', f" // {number} }}{line}"])

    def write(value, depth):
        if isinstance(value, dict):
            members = [f"{write(k, 0)}: {write(v, depth + 1)}" for k, v in value.items()]
        elif isinstance(value, list):
            members = [write(item, depth + 1) for item in value]
        else:
            return json.dumps(value, ensure_ascii=False)
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        return opener + ",".join(gap(depth + 1) + it for it in members) + gap(depth) + closer

    return gap(0) + write(value, 0) + gap(0)
