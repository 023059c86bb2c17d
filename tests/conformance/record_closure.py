"""Records what the real Gemini CLI does with every tool, without a profile and under it.

It takes the first seeds of closure_cases.py whose profile is accepted, and writes
closure_recorded.json. `make record-closure` runs it, in about two minutes.
"""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

from closure_cases import CALLS, WORDS, apply, random_case, with_later_server
from scripted import call_every_tool
from workspace import HERE, Case, laid_out

RECORDED = HERE / "closure_recorded.json"
CASES = 20


def policy_digest(applied):
    """Shows whether a recording is of the rules that mcpbudget writes today."""
    rules = applied.plan.policy.partition(b"[[rule]]")[2]
    return hashlib.sha256(rules).hexdigest()[:12]


def accepted_cases():
    for seed in count():
        way = ("use", "run")[seed % 2]
        case = random_case(seed)
        applied = apply(case, way)
        if case.profile and not applied.plan.match.faults:
            yield {"seed": seed, "way": way, "policy": policy_digest(applied)}, case, applied


def observe(files, flags, session, way):
    with laid_out(Case("", with_later_server(files, way))) as space:
        command = ["gemini", f"--approval-mode={session.mode.replace('autoEdit', 'auto_edit')}"]
        command += [flag.replace("@ROOT@", str(space.root)) for flag in flags]
        headless = session.client == "headless"
        log = space.root / CALLS
        return call_every_tool(command, space.cwd, space.env, log, headless=headless, words=WORDS)


def record(accepted):
    entry, case, applied = accepted
    without = observe(case.files, [], case.session, entry["way"])
    under = observe(applied.files, applied.flags, case.session, entry["way"])
    print(entry, case.session, flush=True)
    return json.dumps(entry | {"without": without, "under": under})


def main():
    with ThreadPoolExecutor(2) as pool:
        lines = list(pool.map(record, islice(accepted_cases(), CASES)))
    RECORDED.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
