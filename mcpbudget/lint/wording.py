"""The phrases, in English and Japanese, by which a description shows that it covers an aspect."""

import re
from typing import Literal

from mcpbudget.tools.terms import KANA, STOP_WORDS

Language = Literal["english", "japanese", "other"]


def _phrases(english: str, japanese: str) -> re.Pattern[str]:
    """A pattern for lower-case text. An English phrase has to begin where a word begins."""
    return re.compile(rf"\b(?:{english})|{japanese}")


WHEN_TO_USE = _phrases(
    r"(?<!not )(?<!n't )(?<!never )(?:use|call|choose|invoke) "
    r"(?:this|it|when|for|to|if|only|after|before)\b"
    r"|(?:useful|helpful|ideal|perfect|best|essential|great|suitable|intended) (?:for|when|to|if)\b"
    r"|when (?:to use|you|the user|a user|asked)\b|if (?:you need|the user)\b|use cases?\b|usage\b"
    r"|should be (?:used|called)\b",
    r"(?:とき|時|場合|際|ため|前|後)(?:に|は|には|のみ|だけ)?[、,]?\s?(?:この\S{1,4}を)?"
    r"(?:使[いうっ]|(?:使用|利用)(?!しな|しませ|でき)|呼び出|呼ぶ|用い)"
    r"|に(?:使[いう]|使用し[まて]|使用する|適し|便利|最適|役立)|用途|使いどころ",
)
WHEN_NOT = _phrases(
    r"(?:do not|don't|never|avoid|should not|must not) (?:use|using|call|calling|be used)\b"
    r"|not (?:for|suitable|intended|meant)\b|instead\b|rather than\b|when not to\b|unlike\b"
    r"|prefer\b|use [`'\"]?[a-z]+[_-][\w-]+[`'\"]? (?:for|to|if|when)\b|for [^.\n]{3,60}, use\b",
    r"使わな|使いませ|使えな|使えませ|(?:使用|利用)(?:しな|しませ|できな|できませ)|呼び出さな"
    r"|代わりに|かわりに|ではなく|向いていな|向きませ|向かな|適さ|不向き|対象外",
)
RETURNS = _phrases(
    r"return(?:s|ed|ing)?\b|responds? with\b|outputs?\b|yields\b"
    r"|results? (?:is|are|include|contain)"
    r"|response (?:is|has|include|contain)",
    r"返[しすさり]|返却|戻り値|出力|結果[はに]|レスポンス",
)
EFFECTS = _phrases(
    r"read[- ]only\b|side[- ]effects?\b|overwrit|permanent|irreversibl|destructive|idempotent"
    r"|cannot be undone\b|(?:does not|doesn't|never) (?:modif|chang|writ|delet|alter)"
    r"|(?:modifies|changes) (?:nothing|no)\b|no changes\b",
    r"読み?取り?専用|参照のみ|副作用|上書き|元に戻せ|取り消せ|完全に削除|破壊的|冪等|変更(?:し|され)(?:な|ませ)",
)
LIMITS = _phrases(
    r"limit|at most\b|up to \d|max(?:imum)?\b|only\b(?<!read-only)|requires?\b|must\b|fails?\b"
    r"|errors? (?:if|when)\b|quota|truncat|paginat|time[- ]?out|cannot\b|not supported\b|cached\b",
    r"制限|上限|最大|まで|のみ|だけ|必要|失敗|エラー|できません|できない|タイムアウト|キャッシュ",
)
EXAMPLES = _phrases(
    r"examples?\b|e\.g\b|for instance\b|such as ['\"`]", r"例[:：えは)）\s]|[使用力]例|たとえば"
)
STATED_FORM = _phrases(
    r"e\.g\b|format|iso\b|one of\b|between\b|default|max|min|must\b|example|such as\b|\d",
    r"形式|いずれか|既定|デフォルト|以[上下内]|最[大小]|例",
)
OPTIONAL = _phrases(r"optional|default|if omitted", r"任意|省略|既定|デフォルト")

_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?|])\s+|(?<=[。！？])|\s*\n\s*")
_KANA = re.compile(f"[{KANA}]")
_MOST_WORDS_WITHOUT_STOP_WORD = 14  # longer English text has a word such as "the" or "of"
_FOREIGN_STOP_WORDS = frozenset(
    """
    der das den dem und für eine einen einer ein mit von zu ist nicht wird le les des une un pour
    avec dans est du et el los las una para por con del que de la en um uma não il di della het
    een van voor och att för yang untuk dan ve bir için
    """.split()
)


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def language_of(text: str) -> Language:
    """Guesses the language from the letters and the commonest words. In doubt it is English."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    english_words = sum(word in STOP_WORDS and len(word) > 1 for word in words)
    foreign_words = sum(word in _FOREIGN_STOP_WORDS for word in words)
    non_ascii_words = sum(not word.isascii() for word in words)

    if len(_KANA.findall(text)) > english_words:
        return "japanese"
    if foreign_words > english_words:
        return "other"
    # It takes a majority, since an English sentence may hold a foreign name or unit.
    if non_ascii_words > len(words) / 2:
        return "other"
    if english_words == 0 and len(words) > _MOST_WORDS_WITHOUT_STOP_WORD:
        return "other"
    return "english"
