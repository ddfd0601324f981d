"""HTML and BBCode tags, Discord's and Slack's codes in angle brackets, and entities."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, islice
from typing import NamedTuple

from agewatch.profiling.text.markup.edits import Edit
from agewatch.profiling.text.memo import Memo


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_BLOCKS = _names("""* address align article aside blockquote body br caption center dd details div dl dt figcaption
    figure footer h1 h2 h3 h4 h5 h6 head header heading hr html indent left li list main mx-reply nav ol p pre quote
    right section summary table tbody td tfoot th thead tr ul""")
# These are tags even where nothing closes them. Any other must be closed, so that "<sigh>" and "[sic]" stay.
_LONE_TAGS = {
    "<": _names("""a b blockquote body br center dd div dt em embed font h1 h2 h3 h4 h5 h6 hr html i img li link meta
        o:p ol p pre source span strong table tbody td th tr u ul wbr"""),
    "[": _names("* br hr"),
}
# Elements whose content is not the author's prose: quotations, code, and what a person does not see as text.
_OTHERS = {
    "<": _names("blockquote q quote mx-reply code pre kbd samp tt script style template head svg"),
    "[": _names("blockquote q quote cita code icode php html pre tt img attach attachment media video youtube"),
}
# Mastodon, Discourse, forums and mail mark a quotation by its class.
_OTHERS_ATTRIBUTE = re.compile(
    r"""\s(?:class\s*+=\s*+["']?[\w\s-]{0,200}?(?:(?<!has-)(?<!no-)(?<!un)quot|onebox|codebox|cite-prefix)"""
    r"""|style=[^=]{0,200}?display\s*+:\s*+none|hidden(?:=|\s*+$))"""
)
_MATRIX_USER = re.compile(r"matrix\.to/#/(?:@|%40)")
# Attributes have values, but for a few. That tells "<a href=x>" from "<a lot>" and "x<b and c>d".
_ATTRIBUTES = re.compile(r"(?:\s++(?:hidden|open|expandable|controls|data-[\w-]++))*+[\s/]*+$|[^=]++=")
_SELF_CLOSING = re.compile(r"""/(?<![^\s"']/)$""")
_EMOJI_ALT = re.compile(r"""\salt=(["'])(:[\w+-]++:|[^\w\s"'][^\s"']{0,11}|\d\ufe0f?\u20e3)\1""")  # of an image

_ENTITY = r"&(?:amp;)?(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});"  # feeds often escape twice
# No part of a tag may hold its opening bracket, which bounds the search for one that is never closed.
_CANDIDATE = re.compile(
    r"""(<(?:!--(?:(?!<!--).)*?-->|[A-Za-z/@#!:](?:[^<>"]++|"[^<"]*+")*+>)"""
    rf"|\[/?[A-Za-z*](?:[^\[\]\n]++|(?<![\]/])\[(?!/)[^\[\]\n]*+\](?=[\"',&]))*+\]|{_ENTITY})",
    re.DOTALL,
)
_TAG = re.compile(r"<(/?)([a-z][\w:-]*+)([\s/].*)?>|\[(/?)([a-z]\w*+|\*)([\s:=].*)?\]", re.DOTALL)
_CODE = re.compile(
    r"<(?:(?P<user>@[!&]?\w++|!(?:here|channel|everyone|subteam\^\w++))(?:\|.*)?|(?P<channel>#\w++)(?:\|.*)?"
    r"|a?(?P<emoji>:\w++:)\d++|(?:https?://|mailto:|!date)[^|]++\|(?P<label>.+)|(?P<link>https?://\S+)"
    r"|(?P<unseen>t:-?\d++(?::\w)?|/[\w -]++:\d++|id:\w++|!--.*|(?i:!doctype).*))>",
    re.DOTALL,
)
_STAND_INS = {"user": "@user", "channel": "#channel", "unseen": ""}
_ESCAPED_HTML = re.compile(r"&lt;(?:div|p&gt;|!--).*&lt;(?:/\w++|!--[^&]*+)&gt;\s*+$", re.DOTALL)


class _Markup(NamedTuple):
    """What one tag, code or entity means."""

    shown: str  # what a person sees in its place
    is_certain: bool = True  # whether it is markup even if it has no partner
    needs_partner: bool = False  # whether a partner changes what is shown
    element: str = ""  # the bracket and the name of a tag
    is_end: bool = False
    is_others: bool = False
    stand_in: str = ""  # for the whole element


_NO_MARKUP = _Markup("", is_certain=False)


def tags(text: str, *, others: bool) -> list[Edit]:
    """Without `others`, this also removes quotations, code and hidden elements, however they are nested.

    It is one pass, so that `&lt;b&gt;` comes out as the `<b>` that a person sees.
    """
    pieces = _CANDIDATE.split(text)
    markups = list(map(_MEANINGS.__getitem__, pieces[1::2]))
    if not markups:
        return []
    edges = list(accumulate(map(len, pieces)))
    starts, ends = edges[:-1:2], edges[1::2]
    shown, are_certain, need_partners = islice(zip(*markups, strict=True), 3)
    edits = list(compress(zip(starts, ends, shown, strict=True), are_certain))
    if any(need_partners):
        edits += _of_pairs(zip(starts, ends, markups, strict=True), len(text), others=others)
    return edits


def _of_pairs(found: Iterable[tuple[int, int, _Markup]], size: int, *, others: bool) -> Iterator[Edit]:
    """A browser runs an unclosed element to the end. So does this, in a post that closes some other HTML tag."""
    opened: dict[str, list[tuple[int, int, _Markup]]] = {}
    is_html = False
    for start, end, markup in found:
        if not markup.is_end:
            opened.setdefault(markup.element, []).append((start, end, markup))
        elif opened.get(markup.element):
            first, last, opener = opened[markup.element].pop()
            is_html |= markup.element[0] == "<"
            if opener.stand_in or (opener.is_others and not others):
                yield first, end, opener.stand_in or "\n"
            elif not markup.is_certain:
                yield first, last, opener.shown
                yield start, end, markup.shown
    if is_html and not others:
        for element in opened.keys() & {"<blockquote", "<mx-reply", "<pre", "<code", "<script", "<style"}:
            yield from ((start, size, "\n") for start, _, _ in opened[element][:1])


def escaped_html(text: str) -> Iterator[Edit]:
    """Undoes the escaping of a whole HTML document, which is how Reddit's API gives one."""
    if _ESCAPED_HTML.match(text):
        yield from ((*found.span(), html.unescape(found[0])) for found in re.finditer("&(?:lt|gt|amp|quot);", text))


def _meaning(piece: str) -> _Markup:
    bracket = piece[0]
    if bracket == "&":
        character = html.unescape(piece if piece == "&amp;" else piece.replace("&amp;", "&"))
        return _Markup(character) if len(character) == 1 else _NO_MARKUP
    if code := _CODE.fullmatch(piece):
        return _Markup(_STAND_INS.get(code.lastgroup or "", code[code.lastindex or 0]))
    if not (tag := _TAG.fullmatch(piece.lower())):
        return _NO_MARKUP
    slash, name, attributes = tag.groups("")[:3] if bracket == "<" else tag.groups("")[3:]
    if bracket == "<" and not _ATTRIBUTES.match(attributes):
        return _NO_MARKUP
    shown = picture[2] if name == "img" and (picture := _EMOJI_ALT.search(piece)) else "\n" * (name in _BLOCKS)
    if _SELF_CLOSING.search(attributes):
        return _Markup(shown)
    is_others = name in _OTHERS[bracket] or bool(_OTHERS_ATTRIBUTE.search(attributes))
    stand_in = _STAND_INS["user"] if _MATRIX_USER.search(attributes) else ""
    is_certain = name in _LONE_TAGS[bracket]
    needs_partner = is_others or bool(stand_in) or not is_certain
    return _Markup(shown, is_certain, needs_partner, bracket + name, bool(slash), is_others, stand_in)


_MEANINGS = Memo(_meaning, longest=160)  # room for the link to a user or a hashtag
