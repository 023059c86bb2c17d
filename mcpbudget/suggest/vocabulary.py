"""How people put a task, and how tools put the same thing."""

import re
from collections.abc import Iterator
from functools import cache

from mcpbudget.core.terms import stem

# What a person says: what a tool says.
_ACTIONS = """
make new open start file raise draft write add turn copy log record save 作成 作る 追加 新規: create add post write
change fix modify rewrite rename correct bump tweak adjust mark close refactor replace migrate append edit update set 更新 編集 変更 修正: update edit patch
find look lookup locate grep hunt discover check research 検索 探す 調べ 調査: search find query
see show view read inspect check summarize summarise gist explain tell review pull grab 取得 表示 読む 読ん 読み 確認 要約: get read retrieve list
list overview enumerate 一覧: list
delete remove forget drop erase clear purge wipe discard 削除 消す: delete remove
send announce notify ping share tell post message 投稿 送信 通知: post message send
answer reply respond 返信: reply thread comment
note feedback remark comment コメント: comment
move rename relocate archive organize organise tidy 移動: move
assign give hand reassign owner 担当: assign assignable user
attach upload 添付 アップロード: upload attachment
compare diff difference changed versus vs 差分 比較: diff comparison compare
undo unstage revert rollback: reset
close resolve done reopen progress status 完了: transition status state
"""
_THINGS = """
pr prs プルリクエスト プルリク: pull request
mr mrs マージリクエスト: merge request
review approve レビュー: review diff comment
ticket bug story epic task backlog イシュー チケット 課題 バグ: issue
repo repos project リポジトリ: repository
ci green checks build pipeline: status
commit history changelog blame コミット 履歴: commit log history
stage staged unstaged uncommitted wip: staged add status diff
switch checkout ブランチ: branch checkout
folder dir directory フォルダ ディレクトリ: directory file
disk local locally workspace readme config script ファイル ローカル: file directory
big biggest large largest space heavy eating: size
structure layout hierarchy: tree children
doc docs manual guide reference api ドキュメント: documentation docs
framework package sdk library version ライブラリ: library documentation
wiki runbook handbook article spec postmortem ページ: page
table row database db tracker データベース: database data source query
site website webpage app ui frontend localhost staging dashboard signup checkout ブラウザ サイト 画面: browser navigate
picture screenshot capture photo image スクリーンショット 画像: screenshot image
phone mobile tablet viewport responsive: resize emulate
login signin form submit enter フォーム 入力: fill form type click
button link press クリック: click
dropdown: select option
popup alert confirm modal: dialog
js javascript error errors crash: console
url link article blog online internet web download ウェブ: fetch url
chat channel dm チャンネル メッセージ: channel message
thumbs emoji react リアクション: reaction
who person people teammate colleague member ユーザー: user profile
remember memorize recall forget prefer preference know 記憶 覚え: memory observation entity graph node
think reason brainstorm ponder carefully tradeoff 考え: thinking thought
clock timezone zone now today o'clock 時刻 時間 何時 タイムゾーン: time timezone
spend spent bill expense pay money charge save cheaper コスト 料金 費用 請求: cost billing
spike jump unusual surprise: anomaly
oversized rightsize idle underused: optimizer optimization
hours spent timesheet: worklog
env environment: env variable
マージ: merge
コード: code
"""
_SHAPES = (
    (r"https?://(?!localhost|127\.)\S+|\b(?:www\.)?[\w-]+\.(?:com|org|net|io|dev)\b\S*", "url"),
    (r"(?:https?://)?(?:localhost|127\.0\.0\.1)\S*", "localhost"),
    (
        r"\b[\w./-]*[a-z]\.(?!js\b)[a-z]{1,4}\b|\b[a-z][\w/-]*\.js\b|(?<!\S)[.~]?/\w\S*|\b\w+/(?!\S)",
        "disk",
    ),
    (r"(?<!\S)#[a-z][\w-]*", "channel"),
    (r"\b[A-Z]{2,10}-\d+\b", "ticket"),
    (
        r"(?i)\b\d{1,2}(?::\d\d)?\s?[ap]m\b|\b\d{1,2}:\d\d\b|\b(?:utc|gmt|[pec][sd]t|cet|jst)\b",
        "timezone",
    ),
)

FINDING_VERBS = frozenset(map(stem, "search list find resolve navigate snapshot status".split()))
READING_VERBS = frozenset(map(stem, "get read retrieve query open".split()))
DESTROYING_VERBS = frozenset(map(stem, "delete remove drop reset".split()))


def with_shapes_named(task: str) -> str:
    """A URL, a file name or a ticket number says what kind of thing is meant, and no more."""
    for pattern, word in _SHAPES:
        task = re.sub(pattern, f" {word} ", task)
    return task


def related(term: str) -> set[str]:
    return _table().get(term, set())


def japanese_in(task: str) -> Iterator[str]:
    """The known words, which need no spaces around them."""
    return (word for word in _table() if not word.isascii() and word in task)


@cache
def actions() -> frozenset[str]:
    """Verbs say little about which server is meant."""
    return frozenset(stem(word) for word in _ACTIONS.replace(":", "").split())


@cache
def _table() -> dict[str, set[str]]:
    table: dict[str, set[str]] = {}
    for line in filter(None, (_ACTIONS + _THINGS).splitlines()):
        said, _, meant = line.partition(":")
        for word in said.split():
            table.setdefault(stem(word), set()).update(map(stem, meant.split()))
    return table
