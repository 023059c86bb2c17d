"""The installed `gemini` command."""

import os
import shutil
from collections.abc import Mapping

from mcpbudget.core.errors import UserError


def find_gemini(env: Mapping[str, str]) -> str:
    path = shutil.which("gemini", path=env.get("PATH"))
    if path is None:
        fix = "install it with `npm install -g @google/gemini-cli`, or add its folder to PATH"
        raise UserError("there is no gemini command on PATH", fix)
    return os.path.abspath(path)
