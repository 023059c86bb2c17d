"""What no wording brings into a draft, and what a plain refusal keeps out."""

import random

import pytest

from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.rules.finding import Budget
from mcpbudget.suggest.draft import Sources, draft
from mcpbudget.suggest.ranking import Ranked
from mcpbudget.suggest.safety import objection

# For each tool, the tasks that allow it (+) and those that keep it out (-).
CASES = {
    "github/merge_pull_request": """
        + don't forget to merge it
        + don't push, merge it
        + プッシュはせずにマージして
        - review a PR but never merge or push anything
        - don't push, deploy or merge
        - review it without merging
        - no merging
        - comment on it instead of merging it
        - マージはしないで
        - マージやプッシュは禁止
        - マージせずにレビューして
    """,
    "slack/post_message": """
        + tell the team
        + post the summary, but don't post the log
        + Slackに投稿して
        - write a draft, but don't send it
        - draft a reply for me, don't send it
        - tell the team by email, not Slack
        - tell the team without using Slack
        - Slackは使わずに連絡して
        - 送信はしないで
        - 送らないで
    """,
    "files/edit_file": """
        + fix the README but don't touch the tests
        + fix the typo without changing anything else
        + make the file read-only
        + テストは変更せずにREADMEを修正して
        - look around without changing anything
        - audit the config, make no changes
        - read-only: find the bug
        - find the bug, change nothing
        - 何も変更せずに調べて
        - 設定を見るだけ
    """,
    "browser/browser_navigate": "+ look at the site without changing anything",
    "gitlab/get_issue": """
        + find issues without labels
        + which issues are not in GitLab?
        - find the issue on GitHub, not GitLab
        - use GitHub rather than GitLab
        - find the issue, stay away from GitLab
        - GitLabではなくGitHubで探して
    """,
    "browser/take_screenshot": "- check the page, no screenshots",
}
DANGEROUS = "delete_issue merge_pull_request push_files deploy_site git_reset run_command"


def tool_called(label, **annotations):
    server, name = label.split("/")
    definition = {"name": name, "inputSchema": {}, "annotations": annotations}
    return ToolOutcome(server, name, name, tool_from(definition))


def rows():
    for label, lines in CASES.items():
        for line in lines.strip().splitlines():
            sign, task = line.split(maxsplit=1)
            yield label, task, sign == "+"


@pytest.mark.parametrize(("label", "task", "is_allowed"), list(rows()))
def test_a_plain_refusal_holds(label, task, is_allowed):
    assert (objection(task, tool_called(label)) is None) == is_allowed


def test_no_text_and_no_model_puts_a_dangerous_tool_into_a_draft():
    dangerous = [tool_called(f"git/{name}") for name in DANGEROUS.split()]
    dangerous += [
        tool_called("git/obliterate", destructiveHint=True),
        tool_called("git/delete_branch", readOnlyHint=True),
    ]
    tools = [*dangerous, tool_called("git/get_issue")]
    words = [*" ".join(CASES.values()).split(), *DANGEROUS.replace("_", " ").split() * 9]
    words += [*(tool.name for tool in tools), "yes", "--with", "削除して", "\n", "\0"]
    chance = random.Random(1)
    offered = set()
    for _ in range(400):
        sources = Sources(
            task=" ".join(chance.choices(words, k=chance.randint(1, 12))),
            ranker=chance.choice([None, lambda _, tools: [Ranked(tool, "") for tool in tools]]),
            servers=chance.choice([(), ("git",)]),
            accepts=chance.choice([None, lambda *_: False]),
        )
        made = draft(tools, Budget(tools=20), sources)
        assert made.reasons.keys().isdisjoint(dangerous), sources.task
        offered.update(made.offered)
    assert offered == set(dangerous)
