"""Reads Japanese for what it asks. The ending of a verb shows whether it is a request."""

import re
from functools import cache

from mcpbudget.suggest.intent.model import Intent, Mention, Mood
from mcpbudget.suggest.japanese import english_in
from mcpbudget.tools.terms import KANJI, KATAKANA, terms

# Verbs are listed by the part that does not inflect.
_ACTIONS = {
    "delete": "削除 消去 除去 破棄 解除 消 外 捨て 忘れ 取り除 クリア ドロップ",
    "merge": "マージ リベース スカッシュ 取り込 merge",
    "push": "プッシュ push",
    "deploy": "デプロイ リリース 公開 deploy",
    "reset": "リセット リバート ロールバック アンステージ 取り消 戻 reset revert",
    "execute": "実行 走らせ",
    "send": "送信 投稿 返信 返事 通知 連絡 共有 報告 告知 送 伝え 知らせ",
    "comment": "コメント 返信",
    "edit": "変更 編集 更新 修正 追記 保存 書き換え 書き込 変え 直 書 触 いじ",
    "create": "作成 追加 起票 登録 保存 作 書 立て",
    "move": "移動 リネーム 整理 移",
    "commit": "コミット commit",
    "stage": "ステージ コミット",
    "close": "クローズ 閉じ",
    "assign": "アサイン 割り当て",
    "upload": "アップロード 添付",
    "approve": "承認",
    "operate": "クリック 入力 押",
    "restart": "再起動",
}
_ANY_CHANGE = ("変更", "編集", "書き換え", "書き込", "変え", "触", "いじ")

_NOUN = rf"[{KANJI}{KATAKANA}a-z0-9]+"
_OTHERS_IN_LIST = rf"(?:(?:や|と|も|・|、|/|とか|または){_NOUN})*"
_PARTICLES = r"(?:など|だけ|まで|を|は|も|の|、| |絶対に?|まだ|一切|決して)*"
_END = r"(?:[。、!\n ]|$)"
_REFUSAL = (
    rf"{_OTHERS_IN_LIST}{_PARTICLES}(?:"
    r"(?:し|さ|ら|か|ま|行わ|加え|やら)?(?:ないで|なくて|ずに?|ないこと|ないよう|ません(?!か)"
    rf"|ない{_END})|せず|[しりき]?たくない|(?:する|す|る)(?:な(?![らど])|必要は?(?:ない|あり))"
    r"|(?:し|っ)?(?:ては|ちゃ)(?:いけ|だめ|ダメ|なら)|(?:し|っ)?てほしくない"
    r"|不要|禁止|厳禁|なし|無し|抜き|以外|やめ|控え|避け|いらない|要らない|だめ|ダメ|ng)"
)
# After the te form, these make a state, a past event, a question or someone else's job.
_NOT_A_REQUEST = (
    r"い[るたなまいっ]|あ[るっり]|しま|[るたな]|ます|も(?!らえ|らいたい)"
    r"|よい|良い|大丈夫|くれた|おいた"
)
_REQUEST = (
    rf"{_OTHERS_IN_LIST}{_PARTICLES}(?:"
    rf"(?:し|っ|い|ん)?[てで](?!{_NOT_A_REQUEST}|き|す|は|の)|[しりきみ]?たい|しろ|せよ|しよう|しといて"
    r"|し?なさい|しな(?:いと|きゃ|ければ)|お願い|おねがい|頼|よろしく|[しりき]、"
    rf"|(?:する|します|す|る|く|む){_END}|(?:[。!\n]|$))"
)
_LIST_OF_REFUSALS = r"(?:禁止(?:事項)?|ないこと|\bng) ?:[^。]*\Z"
_ONLY_READING = (
    r"読み取り専用(?:で|の範囲)|リードオンリー|(?:見る|読む|閲覧|参照)(?:だけ|のみ)"
    r"|手を(?:加え|付け|つけ)(?:ず|ない)"
)
_INQUIRY = (
    r"^(?!.*[てで、].*[てで]).*"
    r"(?:調べ|調査|確認|見せ|教え|探し|検索|一覧|要約|読ん|説明|誰|なぜ)[ぁ-ん]*[。?]?$"
)
_UNWANTED = (
    rf"({_NOUN}) ?(?:[はをも] ?使わ(?:ない|ず)|以外|では?なく|じゃなく|抜き|なしで"
    r"|は(?:不要|いらない))"
)


def read(text: str, intent: Intent) -> None:
    if text.isascii():
        return
    if re.search(_ONLY_READING, text):
        intent.forbids_changes = True
    if re.search(_INQUIRY, text):
        intent.is_inquiry = True
    for match in _any_verb().finditer(text):
        before = re.split(r"[。、!?\n]", text[: match.start()])[-1]
        after = text[match.end() :]
        is_part_of_noun = len(match[0]) == 1 and not re.match("[ぁ-ん]", after)
        is_english = match[0].isascii() and not re.match(" ?[ぁ-ん]", after)
        if not is_part_of_noun and not is_english:
            mood = _mood(before, after)
            if re.search(_LIST_OF_REFUSALS, text[: match.start()]):
                mood = "refused"
            _add_mentions(match[0], before, mood, intent)
    for noun in re.findall(_UNWANTED, text):
        if not _any_verb().fullmatch(noun):
            intent.unwanted_servers.update(_terms(noun))
            intent.unwanted_things.append(_terms(noun))


def _mood(before: str, after: str) -> Mood:
    if re.match(_REFUSAL, after):
        return "refused"
    is_someone_elses = re.search(r"(?:さん|くん|氏|私|僕|自分|誰か|こちら|チーム)[がで]", before)
    is_question = re.match(r"[^。、\n]{0,4}\?", after) and not re.match(
        r".{1,2}(?:くれ|もら)", after
    )
    # In "バグで" and "変更と", a noun only takes a particle.
    if is_someone_elses or is_question or after.startswith("で"):
        return "mentioned"
    request = re.match(_REQUEST, after)
    if not request:
        return "mentioned"
    # In "原因はマージ。", a bare noun is the answer to something.
    if before.endswith(("は", "が")) and re.fullmatch(_END, request[0]):
        return "mentioned"
    # In "変更とログを確認して", the ending belongs to another verb.
    if re.match("[やとも・、/]", after) and not re.search("[をも]", request[0][1:]):
        return "mentioned"
    return "asked"


def _add_mentions(verb: str, before: str, mood: Mood, intent: Intent) -> None:
    target: frozenset[str] = frozenset()
    noun = re.search(rf"({_NOUN})[をはにも]$", before)
    if noun and noun[1] != "何":
        target = _terms(noun[1])
    if verb == "実行" and mood == "asked" and not _names_code(before):
        return
    for action, verbs in _ACTIONS.items():
        if verb in verbs.split():
            intent.mentions.append(Mention(action=action, mood=mood, target=target))
    if mood == "refused" and verb in _ANY_CHANGE:
        intent.mentions.append(Mention(action="change", mood=mood, target=target))
        if not target:
            intent.forbids_changes = True


def _names_code(text: str) -> bool:
    code = (
        "コード|スクリプト|コマンド|クエリ|テスト|スニペット|マイグレーション|sql|js|script|python"
    )
    return re.search(code, text) is not None


def _terms(noun: str) -> frozenset[str]:
    return frozenset(terms(" ".join(english_in(noun)) or noun))


@cache
def _any_verb() -> re.Pattern[str]:
    verbs = set(" ".join(_ACTIONS.values()).split())
    return re.compile("|".join(sorted(verbs, key=len, reverse=True)))
