"""What a task plainly rules out: "not GitLab", "don't send", "without changing anything"."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache, lru_cache

from mcpbudget.suggest.japanese import english_in
from mcpbudget.tools.terms import KANJI, KATAKANA, stem, terms

# Each action, with the verbs that people and tools have for it. Japanese ones are uninflected.
_ACTIONS = """
delete: delete remove erase wipe purge destroy drop discard trash clear forget rid 削除 消 捨て
merge: merge squash land rebase ship マージ リベース 取り込
push: push upload プッシュ
deploy: deploy publish ship promote roll デプロイ リリース 公開
reset: reset revert undo unstage rollback roll リセット リバート 取り消 戻
execute: run execute exec eval evaluate invoke js javascript sql 実行
send: send post reply notify forward announce message 送信 投稿 返信 通知 連絡 送
comment: comment reply コメント 返信
edit: edit update patch write modify replace set change alter touch
edit: 変更 編集 更新 修正 書き換え 書き込 変え 触
create: create add 作成 追加 作
move: move rename archive 移動
commit: commit コミット
close: close reopen transition クローズ 閉じ
assign: assign アサイン
upload: upload attach アップロード 添付
approve: approve 承認
click: click submit type fill press クリック 入力
switch: switch checkout
restart: restart 再起動
cancel: cancel
"""
_CLAUSE_START = r"(?:^|(?<=[.,;:!?(\n])|\b(?:and|but|please|make)\b) *"
_REFUSAL = (
    rf"(?:{_CLAUSE_START}(?:not|no|avoid|skip)|\b(?:do not|don'?t|must not|never|without"
    r"|rather than|instead of|anywhere but|stay away from))\b:?(?! forget| hesitate)"
    # A comma ends it, unless a list goes on.
    r"((?:(?!\b(?:but|and|then|just|instead)\b)[^.,;:!?\n]|,(?=[^.;:!?\n]*\bn?or\b))*)"
)
_LINKS = r"(?:us(?:e|ing)|on|in|via|from|the|any|a|ever|tak(?:e|ing)|mak(?:e|ing))"
_ONLY_READING = (
    rf"{_CLAUSE_START}(?:in |strictly )?read[- ]?only\b"
    r"|\b(?:just|only) look(?:ing)?(?: around)?\W*$"
    r"|読み取り専用で|(?:見る|読む|閲覧|参照)(?:だけ|のみ)|手を(?:加え|付け|つけ)(?:ず|ない)"
)
_NOUN = rf"[{KANJI}{KATAKANA}a-z0-9]+"
_JAPANESE_REFUSAL = (
    rf"(?:({_NOUN})[をはも] ?)?({_NOUN}(?:(?:や|・|とか){_NOUN})*)え? ?[をはも]?"
    r"(?:絶対に?|まだ|一切)?"
    r"(?:(?:し|さ|ら|か|ま|わ)?(?:ないで|ずに?|ないこと)|せず|禁止|不要|以外|では?なく|じゃなく|抜き|なしで)"
)


@dataclass
class Refusals:
    wanted: str  # the rest of the task
    actions: set[str] = field(default_factory=set)
    unchanged: list[set[str]] = field(default_factory=list)  # terms; none stands for everything
    unwanted: list[set[str]] = field(default_factory=list)  # the terms of servers and tools

    def add(self, verbs: list[str], target: set[str]) -> None:
        actions = actions_of(verbs)
        target -= {stem("anything"), "thing", "yet", "何"}
        # "Post the summary, but don't post the log" still needs the tool.
        needed = actions_in(self.wanted) if target else set()
        self.actions |= actions - needed - {"edit"}
        if "edit" in actions:
            self.unchanged.append(target)
        if target and not actions:
            self.unwanted.append(target - {"tool", "server"})


def actions_of(verbs: list[str] | set[str]) -> set[str]:
    stems = {stem(verb) for verb in verbs}
    return {action for action, known in _verbs().items() if stems & known}


def actions_in(text: str) -> set[str]:
    japanese = [verb for known in _verbs().values() for verb in known if not verb.isascii()]
    return actions_of(re.findall("|".join([*japanese, "[a-z]+"]), text))


@cache
def _verbs() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for action, verbs in (line.split(":") for line in _ACTIONS.strip().splitlines()):
        found.setdefault(action, set()).update(map(stem, verbs.split()))
    return found


@lru_cache(maxsize=8)
def refusals_in(task: str) -> Refusals:
    text = unicodedata.normalize("NFKC", task).lower().replace("\u2019", "'")
    text = re.sub(r"\b(\w+) nothing\b", r", never \1 anything", text)
    found = Refusals(re.sub(_JAPANESE_REFUSAL, " ", re.sub(_REFUSAL, " ", text)))
    if re.search(_ONLY_READING, text):
        found.unchanged.append(set())
    for refused in re.findall(_REFUSAL, text):
        for part in re.split(r",|/|\bn?or\b", refused):
            words = re.sub(rf"^(?: *{_LINKS}\b)*", "", part).split()
            if words and actions_of(words[:1]):
                found.add(words[:1], {*terms(" ".join(words[1:])), *{"else"}.intersection(words)})
            elif len(words) <= 2:
                found.add([], set(terms(" ".join(words))))
    for noun, refused in re.findall(_JAPANESE_REFUSAL, text):
        for word in re.split("や|・|とか", refused):
            is_verb = bool(actions_of([word]))
            named = noun if is_verb or word == "使" else word
            found.add([word], set(terms(" ".join(english_in(named)) or named)))
    return found
