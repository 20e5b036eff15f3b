"""Which language a document is in."""

import re

import chardet

from .nodes import Document, plain

_SCRIPTS = {
    "ja": "[\u3041-\u30fa]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u4e00-\u9fff]",
    "ar": "[\u0620-\u064a]",
    "he": "[\u05d0-\u05ea]",
}
RIGHT_TO_LEFT = ("ar", "he")
# The fonts that come with Office for these scripts.
EAST_ASIAN_FONTS = {"zh": "Microsoft YaHei", "ja": "Yu Gothic", "ko": "Malgun Gothic"}
LANGUAGE_TAGS = {"en": "en-US", "zh": "zh-CN", "ja": "ja-JP", "ko": "ko-KR"}
LANGUAGE_TAGS |= {"ar": "ar-SA", "he": "he-IL"}


def script_of(text: str) -> str:
    """It picks the regional forms of Han characters, the punctuation and the direction."""
    counts = {language: len(re.findall(script, text)) for language, script in _SCRIPTS.items()}
    # Japanese is largely Han too, and one such character says as much as several letters.
    weights = {"ja": 20, "ko": 6, "zh": 6, "ar": 1, "he": 1}
    scores = {"en": len(re.findall("[A-Za-z]", text))}
    scores |= {language: count * weights[language] for language, count in counts.items()}
    return max(scores, key=lambda language: scores[language])


def language_tag(document: Document) -> str:
    """A tag such as "fr" or "zh-CN", for a spelling checker or a screen reader."""
    language, text = document.language, plain(document.body)[:5000]
    accented = sum(each.isalpha() and "\x7f" < each < "\u2000" for each in text)
    if language == "en" and accented > max(len(text) / 200, 2):
        language = chardet.detect(text.encode())["language"] or "en"
    return LANGUAGE_TAGS.get(language, language)
