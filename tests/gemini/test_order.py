"""The order of declarations against the real Gemini CLI's. `record_order.py` records again."""

import json
import random
import shutil
import string
import subprocess

import pytest
from predicted import project_for
from record_order import ORDER_CASES, RECORDED
from stub_server import describe
from support import posix
from workspace import laid_out

from mcpbudget.gemini.catalog import Catalog, tool_from
from mcpbudget.gemini.order import collation_key, declaration_names, possible_orders

STUB_OPTIONS = ("--resources", "--delay", "8")


def predicted(case, space):
    project = project_for(case, space)
    for server in project.setup.active:
        specs = server.connection.args[2:]
        tools = [tool_from(describe(spec)) for spec in specs if spec not in STUB_OPTIONS]
        project.learn(server, Catalog(tuple(tools), resources="--resources" in specs))
    return project.predict()


@posix
@pytest.mark.parametrize("case", ORDER_CASES, ids=lambda case: case.name)
def test_the_order_agrees_with_the_recording(case):
    with laid_out(case) as space:
        prediction = predicted(case, space)
    recorded = json.loads(RECORDED.read_bytes())[case.name]
    if "--headless" in case.args or case.name == "slow-server":
        assert declaration_names(prediction) == recorded
    else:  # The stubs may connect before or after the skills are loaded.
        assert recorded in possible_orders(prediction)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_ascii_names_sort_as_in_node():
    seeded = random.Random(1)
    names = []
    for alphabet in (string.printable[:95], "aAbB1-_"):
        names.extend("".join(seeded.choices(alphabet, k=seeded.randint(1, 4))) for _ in range(500))
    script = "JSON.stringify(JSON.parse(fs.readFileSync(0)).sort(new Intl.Collator('en').compare))"
    output = subprocess.check_output(["node", "-p", script], input=json.dumps(names).encode())
    assert sorted(names, key=collation_key) == json.loads(output)
