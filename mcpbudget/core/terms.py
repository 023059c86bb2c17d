"""Splits English and Japanese text, and tool names, into terms that can be compared."""

import re
import unicodedata
from functools import cache

KANA, KATAKANA, KANJI = "\u3040-\u30ff", "\u30a1-\u30fa\u30fc", "\u3400-\u9fff\u3005"

_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
# Hiragana is left out: it mostly spells grammar.
_WORD = re.compile(rf"([{KANJI}]+)|[{KATAKANA}]{{2,}}|[^\W_{KANA}{KANJI}]+")
STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be been before being both but by can
    could did do does either everything for from had has have he her here him his how i if in into
    is it its just ll may me more most must my no nor not of on once one only onto or other our
    out over own per please re s she should so some still such t than that the their them then
    there these they this those through to too under up us ve very via was we were what when where
    whether which while who whose why will with within would you your
    """.split()
)


def words(text: str) -> list[str]:
    """Lower case. A run of kanji gives its overlapping pairs, as Japanese has no spaces."""
    found = []
    text = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text))
    for match in _WORD.finditer(text.lower()):
        word = match[0]
        found += [word[at : at + 2] for at in range(len(word) - 1 or 1)] if match[1] else [word]
    return found


def terms(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


@cache
def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()) or len(word) > 30:
        return word.rstrip("ー") or word  # ユーザー and ユーザ are one word
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(word))
