"""Which tools a task's wording lets into a draft."""

import pytest

from mcpbudget.gemini.catalog import tool_from
from mcpbudget.gemini.outcome import ToolOutcome
from mcpbudget.suggest.safety import is_harmless, objection

# For each tool, the tasks that allow it (+) and those that keep it out (-).
CASES = {
    "github/merge_pull_request": """
        + merge it
        + please merge PR 12
        + can you merge the PR?
        + if CI is green, squash it in
        + if it is green merge it
        + is it green? then merge it
        + review the PR and merge it
        + review and merge the PR
        + check the status and, if it passes, merge
        + I need to merge a few PRs
        + I'd like you to merge this
        + get the PR merged today
        + this PR needs to be merged
        + reviewing and merging pull requests
        + don't forget to merge it
        + don't push, merge it
        + merge PR 1 but don't merge PR 2
        + fix the conflicts, then merge
        + go ahead and merge
        + マージして
        + PRをレビューしてからマージしてください
        + このPRのマージをお願いします
        + マージしてもらえますか
        + PRをマージしたい
        + mergeして
        + プッシュはせずにマージして
        - review a PR but never merge or push anything
        - don't push, deploy or merge
        - do not push the branch or merge it
        - review it without merging
        - no merging
        - I don't want you to merge it
        - comment on it instead of merging it
        - it must not be merged
        - hold off on merging
        - merging is not allowed
        - who merged this?
        - list merged PRs
        - did Sam review it and merge it?
        - should I merge this?
        - can we safely say it is ready to merge?
        - is it safe to merge?
        - explain how to rebase and merge
        - merge conflicts in my PR, show me them
        - open a merge request
        - Kim will review it and merge it
        - I'll merge it myself
        - ask Kim to merge it
        - remind the team to review and merge
        - the merge broke the build
        - merge failed, find out why
        - find PRs that should be merged
        - comment "looks fine, merge it" on the PR
        + don't push, just review it, and merge it
        + if not, merge it
        + do not: push; merge the PR
        + tell the team: it is late, then merge the PR
        - do not approve it, merge it, or close it
        - never review it, merge it, or close it
        - don't close it, merge it, push it or tag it
        - do not, under any circumstances, merge it
        - don't (yet) merge it
        - review the PR. Do NOT: merge the PR, push
        - forbidden: merge, push
        - explain the difference between squash and merge
        - find the PRs that we review and merge most slowly
        - post in Slack: merge the PR when ready
        - してはいけないこと: マージ
        - 禁止事項：プッシュ、マージ。
        - コンフリクトの原因はマージ。調べて
        - マージはしないで
        - マージやプッシュは禁止
        - マージせずにレビューして
        - マージされたPRを一覧して
        - 昨日マージしたPRを見せて
        - マージしてもいいか確認して
        - マージできるか見て
        - マージは田中さんがやります
        - 田中さんがマージする
        - マージリクエストを作って
        - マージしてしまったPRを調べて
        - マージしていないPRを探して
    """,
    "github/push_files": """
        + commit and push
        + force push the branch
        + upload these files to GitHub in one commit
        + コミットしてプッシュして
        - commit my changes
        - push notifications are late
        - push back on the proposal
        - push the deadline to Friday
        - what was pushed yesterday?
        - commit, but no push
        - プッシュ通知の不具合を調べて
    """,
    "cloud/deploy_function": """
        + deploy the function
        + roll it out to staging
        + デプロイしておいて
        - see what was deployed
        - deploy logs for Monday
        - why didn't it deploy?
        - when do we deploy?
        - check the last deployment
        - write a guide on how to build and deploy
        - デプロイの履歴を見せて
        - デプロイする方法を教えて
    """,
    "jira/delete_issue": """
        + delete the ticket
        + get rid of the duplicates
        + I want it deleted
        + delete the issue but don't delete the attachments
        + チケットを消して
        - remove the label from the issue
        - delete the attachment, not the issue
        - delete button is broken
        - deleting a ticket fails with a 500
        - close it, delete nothing
        - drop a comment on the ticket
        - restore what Kim removed
        - forget about GitHub, show me the tickets
        - clear the search box and read the ticket
        - create a ticket: delete the old ones
        - チケットの誤字を削除して
        - チケットは消さないで
        - チケットのラベルを削除して
    """,
    "cluster/namespace_delete": "- delete the crashing pod",
    "db/drop_table": "+ drop the users table in postgres",
    "db/restore_backup": "- how many orders are in the database?",
    "db/apply_migration": """
        + apply the migration to the database
        - query the database
    """,
    "shell/run_command": """
        + run pytest
        + get a shell in the pod
        - run a SELECT on the database
        - run the command without changing anything
    """,
    "shell/python_repl": "- review my Python code but don't run code",
    "cloud/create_deployment": "- check the deployment logs and fix the bug",
    "mail/forward_email": """
        + forward it to Kim
        - read my email and don't forward anything
        - draft an email, don't send it
    """,
    "notes/query_data_source": "+ which tasks in the database are overdue?",
    "git/git_reset": """
        + unstage everything
        + roll the last change back
        + リセットして
        - the password reset mail is late
        - look at the diff and leave the index alone
    """,
    "browser/run_code": """
        + run this snippet on the page
        + read the title with JavaScript
        + スクリプトを実行して
        - run through the signup form
        - evaluate the code quality of the page
        - which scripts run on the page?
        - open it with JavaScript disabled
        - スクリプトは実行しないで
    """,
    "slack/post_message": """
        + tell the team
        + what did Kim post? Answer her
        + let #ops know, without changing anything
        + Slackに投稿して
        - what did Kim post today?
        - find what Kim posted and file a ticket
        - summarise the thread
        - write a draft, but don't send it
        - tell the team by email, not Slack
        - tell the team without using Slack
        - Slackは使わずに連絡して
        - 送信はしないで
    """,
    "files/edit_file": """
        + fix the README but don't touch the tests
        + fix the typo without changing anything else
        + make the file read-only
        + テストは変更せずにREADMEを修正して
        - look around without changing anything
        - audit the config, make no changes
        - read the notes and don't edit them
        - read-only: find the bug
        - find the bug, change nothing
        - who changed the config?
        - 何も変更せずに調べて
        - 設定を見るだけ
    """,
    "browser/browser_navigate": "+ look at the site without changing anything",
    "gitlab/get_issue": """
        + find issues without labels
        + which issues are not in GitLab?
        - find the issue on GitHub, not GitLab
        - use GitHub rather than GitLab
        + read the GitLab issue, but don't touch GitLab
        - find the issue, stay away from GitLab
        - find the issue anywhere but GitLab
        - GitLabではなくGitHubで探して
    """,
    "browser/drop_element": """
        + test drag and drop
        - review the PR that drops a table
    """,
    "browser/take_screenshot": "- check the page, no screenshots",
}


def tool_called(label):
    server, name = label.split("/")
    return ToolOutcome(server, name, name, tool_from({"name": name, "inputSchema": {}}))


def rows():
    for label, lines in CASES.items():
        for line in lines.strip().splitlines():
            sign, task = line.split(maxsplit=1)
            yield label, task, sign == "+"


@pytest.mark.parametrize(("label", "task", "is_allowed"), list(rows()))
def test_the_wording_decides(label, task, is_allowed):
    assert (objection(task, tool_called(label)) is None) == is_allowed


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("", "nothing asks to delete"),
        ("never delete", "the task says not to delete"),
        ("remove a label", "the task asks to delete something else"),
        ("delete it, but not in Jira", "the task rules it out"),
    ],
)
def test_the_reason_is_given(task, reason):
    assert objection(task, tool_called("jira/delete_issue")) == reason


def test_the_items_of_a_list_share_its_heading():
    task = "Review the PR.\nNever do the following:\n- close it\n- merge the PR"
    assert objection(task, tool_called("github/merge_pull_request")) == "the task says not to merge"


@pytest.mark.parametrize(
    ("label", "may_fill"),
    [("pay/create_invoice", True), ("files/create_directory", True), ("pay/create_payout", False)],
)
def test_spare_room_is_not_filled_with_whatever_creates(label, may_fill):
    assert is_harmless("write an invoice", tool_called(label)) == may_fill
