"""Records the order of the real Gemini CLI's declarations into order_recorded.json.

Run it as `record.py` is run: on Linux, through tests/offline.py, with `gemini` on the PATH.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cases import project
from record import first_request
from workspace import HERE, USER, laid_out, stub

RECORDED = HERE / "order_recorded.json"
QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
ODD_NAMES = "Zed b B a10 a2 a-b a_b a.b ab 9 _x Éa eb ea 日本 яд".split()
TWO = {"Wiki": stub("search=ro", "edit", "about=ro", trust=True), "repo": stub("push", "log=ro")}


def odd_servers():
    servers = {}
    for number, name in enumerate(ODD_NAMES):
        servers[name] = stub(f"t{number}")
    return servers


ORDER_CASES = [
    project("server-names", odd_servers()),
    project("resources", {**TWO, "notes": stub("read", "--resources")}),
    project("plan", TWO, args=["--approval-mode", "plan"]),
    project("yolo", TWO, args=["--approval-mode", "yolo"]),
    project("headless", TWO, args=["--headless"]),
    project("headless-yolo", TWO, args=["--headless", "--approval-mode", "yolo"]),
    project("tracker", TWO, experimental={"taskTracker": True}),
    project("slow-server", {**TWO, "slow": stub("wait", "--delay", "8")}),
    project(
        "todos-filter-and-collision",
        {"repo": stub("a b", "log", "a_b", "push", includeTools=["push", "a_b", "a b", "log"])},
        model={"name": "gemini-2.5-pro"},
    ),
]


def quiet(case):
    return replace(case, files={USER: QUIET, **case.files})


def record(case):
    with laid_out(quiet(case)) as workspace:
        declarations = first_request(workspace, case.args)
    names = [declaration["name"] for declaration in declarations]
    return f"{json.dumps(case.name)}: {json.dumps(names)}"


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        lines = list(pool.map(record, ORDER_CASES))
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
