"""The replies that have been paid for, a file each, outside the project."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from mcpbudget.core.storage import PRIVATE, digest, state_folder, write_atomically
from mcpbudget.models import Call, Model, Question, Reply

VERSION = 1


def key_of(model: Model, question: Question, repeat: int) -> str:
    """A hash of everything that decides a reply, including the order of a schema's keys."""
    facts = [VERSION, model.name, model.address, vars(question), repeat]
    return digest(json.dumps(facts).encode())


class Journal:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.folder = state_folder(env) / "trials"

    def read(self, key: str) -> Reply | None:
        """None if there is no such reply, or it is damaged."""
        try:
            fields = json.loads((self.folder / f"{key}.json").read_bytes())
            fields["calls"] = [Call(**call) for call in fields["calls"]]
            return Reply(**fields)
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def write(self, key: str, reply: Reply) -> None:
        write_atomically(self.folder / f"{key}.json", json.dumps(asdict(reply)).encode(), PRIVATE)

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.folder / f"{key}.json").unlink(missing_ok=True)
