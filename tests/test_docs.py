"""The docs against the product."""

import re
import subprocess
import sys

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_rules_page_is_generated_from_the_registry():
    page = subprocess.check_output([sys.executable, ROOT / "docs" / "generate_rules.py"], text=True)
    assert page == (ROOT / "docs" / "rules.md").read_text(encoding="utf-8"), "run `make docs`"


def test_the_readme_shows_real_output(box):
    readme = PAGES[0].read_text(encoding="utf-8")
    command, output = re.search(r"\$ mcpbudget (check examples.*)\n([^`]*)```", readme).groups()
    assert box.run(*command.split(), cwd=ROOT, status=0).out == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
