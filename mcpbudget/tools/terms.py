"""Splits English and Japanese text, and tool names, into terms that can be compared."""

import re
import unicodedata
from functools import cache

from mcpbudget.core.words import split_humps

# Character ranges for use in regular expressions.
KANA = "\u3040-\u30ff"
KATAKANA = "\u30a1-\u30fa\u30fc"
KANJI = "\u3400-\u9fff\u3005"

_LONGEST_STEMMED_WORD = 30

# Names of products, such as PostgreSQL and iPhone, stay whole.
_CAMEL_CASE = re.compile(r"[a-z]{2}[A-Z][a-z]")
# Hiragana is left out: it mostly spells grammar.
_WORD = re.compile(rf"(?P<kanji>[{KANJI}]+)|[{KATAKANA}]{{2,}}|[^\W_{KANA}{KANJI}]+")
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
    """The words of a text in lower case, with camelCase and snake_case names split up."""
    text = unicodedata.normalize("NFKC", text)
    text = " ".join(
        split_humps(word) if _CAMEL_CASE.search(word) else word for word in text.split()
    )
    text = text.lower()
    found = []
    for match in _WORD.finditer(text):
        word = match[0]
        if match["kanji"] and len(word) > 1:
            # Japanese has no spaces, so every two neighbouring kanji count as a word.
            found += [word[start : start + 2] for start in range(len(word) - 1)]
        else:
            found.append(word)
    return found


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


@cache
def stem(word: str) -> str:
    """The form that a word shares with its inflections and other spellings."""
    is_english = word.isascii() and word.isalpha()
    if not is_english or len(word) > _LONGEST_STEMMED_WORD:
        return word.rstrip("ー") or word  # ユーザー and ユーザ are the same word.
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(word))
