"""Separates what an author wrote from what they passed on."""

import re

# A quoted line starts with ">", but the faces ">.<", ">_<", ">:(" and "><" do not quote anybody.
_QUOTED_LINE = re.compile(r"^[ \t]*(?:>|&gt;)(?![._:;=<^-]|&lt;|[wo/]+<|[(\[DO3]+(?!\w)).*\n?", re.MULTILINE)
_RETWEET = re.compile(r"(?<!\w)(?:RT|rt|Rt|MT|QT):? ?@\w")


def own_words(text: str) -> str:
    """The text without its quoted lines ("> ...") and without a retweeted tail ("RT @name: ...")."""
    if ">" in text or "&gt;" in text:
        text = _QUOTED_LINE.sub("", text)
    if "@" in text and (retweet := _RETWEET.search(text)):
        text = text[: retweet.start()]
    return text
