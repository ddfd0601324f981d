"""Separates what an author wrote from what they passed on."""

import re

# A quoted line starts with ">", but the faces ">.<", ">_<", ">:(" and "><" do not quote anybody.
_QUOTED_LINE = re.compile(r"^[ \t]*(?:>|&gt;)(?![._:;=<^-]|&lt;|[wo/]+<|[(\[DO3]+(?!\w)).*\n?", re.MULTILINE)
_RETWEET = re.compile(r"(?<!\w)(?:RT|rt|Rt|MT|QT):? ?@\w")
_QUOTATION = re.compile(
    r"""^[^"]*[a-z.,!?]"(?!\w)"""  # closed but never opened: the post starts inside it
    r'|(?<!\d)"[^"]*"?'  # after a digit it means inches
    r"|''[^']*''"
    r"|(?<![\w'])'(?=[a-z¿¡])[^']*'(?!\w)"
)


def own_words(text: str) -> str:
    """The text without its quoted lines ("> ...") and without a retweeted tail ("RT @name: ...")."""
    if _has_quoting_sign(text):
        text = _QUOTED_LINE.sub("", text)
    if "@" in text and (retweet := _RETWEET.search(text)):
        text = text[: retweet.start()]
    return text


def may_quote(text: str) -> bool:
    """Whether `own_words` could take anything from this text, or from a part of it."""
    return "@" in text or _has_quoting_sign(text)


def _has_quoting_sign(text: str) -> bool:
    return ">" in text or ("&" in text and "&gt;" in text)  # one character is found far faster


def outside_quotation_marks(text: str) -> str:
    """Lower-case text with straight marks, in which each quotation is replaced by one `"`."""
    return _QUOTATION.sub(' " ', text) if '"' in text or "'" in text else text
