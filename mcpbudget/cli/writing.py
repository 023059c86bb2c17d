"""The option and the question with which a user agrees to a write outside the project."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mcpbudget.cli.asking import can_ask, confirm
from mcpbudget.cli.output import tell


@dataclass(frozen=True)
class WriteConsent:
    allow_write: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Let a link or profiles_dir lead to this file or folder."),
    ] = None

    def __call__(self, target: Path) -> bool:
        for allowed in self.allow_write or ():
            if target.is_relative_to(os.path.realpath(allowed)):
                return True
        if not can_ask():
            return False
        tell(f"A link or a setting of this project leads the write to {target}")
        return confirm("Write there?")
