"""From Enter on `!mcpbudget use NAME` to the resumed prompt, against a plain start.

It needs tests and tests/conformance on PYTHONPATH.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from chat import Chat, RecordingApi
from forked import command_line
from support import QUIET, USER, Sandbox, stub

RUNS = 3
PROMPT = "Type your message"


def seconds_until_prompt(chat):
    began = time.monotonic()
    chat.sees(PROMPT)
    return time.monotonic() - began


def main():
    plain, switched = [], []
    with TemporaryDirectory(dir=Path.home()) as folder, RecordingApi() as api:
        box = Sandbox(Path(folder))
        box.servers({f"s{n}": stub(*(f"t{t}" for t in range(50))) for n in range(4)}, USER, **QUIET)
        box.profile("more", '[servers.s0]\ninclude = ["t0", "t1"]')
        box.profile("less", '[servers.s0]\ninclude = ["t0"]')
        env = {**box.env, **api.env, "MCPBUDGET_VIA": "launch", "GEMINI_CLI_NO_RELAUNCH": ""}
        for _ in range(RUNS):
            with Chat(["gemini"], box.work, env) as chat:
                plain.append(seconds_until_prompt(chat))
            box.run("use", "more", env=env, status=0, new_python=True)
            with Chat(command_line(["gemini"]), box.work, env) as chat:
                chat.sees(PROMPT)
                chat.type("!", f"{Path(sys.executable).with_name('mcpbudget')} use less")
                began = time.monotonic()
                chat.sees("using less")
                chat.sees(PROMPT)
                switched.append(time.monotonic() - began)
    ratio = median(switched) / median(plain)
    print(
        f"Switch: {median(switched):.2f} s, plain start: {median(plain):.2f} s, {ratio:.2f} times"
    )


if __name__ == "__main__":
    main()
