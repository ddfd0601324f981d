"""What a line says about each of its tokens: where it stands in its sentence, and what it touches."""

from collections.abc import Sequence
from typing import NamedTuple

from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.tokens import Kind, Token

SHOUTED_SHARE = 0.6  # of a line's words in capitals, past which capitals mark neither names nor acronyms
LONGEST_FRAGMENT = 2
SHORT_LINE = 8  # words

_SENTENCE_MARKS = frozenset(".!?¡¿…:")
_JOINERS = frozenset("-./&+_*'=^")
_CHAT = (Kind.EMOTICON, Kind.EMOJI, Kind.HANDLE, Kind.HASHTAG)
_SPELT = (Kind.WORD, Kind.NUMBER)


class Place(NamedTuple):
    text: str  # the token in plain letters
    opens: bool  # first in its sentence
    asks: bool  # in a sentence that ends with a question mark
    shouted: bool  # in capitals, like most of the line
    chatty: bool  # in a line that is short or has a face, a handle or a hashtag
    fragment: bool  # short and tied to a neighbour, as in U.S., t-shirt, R&B and f*ck


def places(tokens: Sequence[Token]) -> list[Place]:
    texts = [plain(token.text) for token in tokens]
    marks = [token.kind is Kind.PUNCTUATION and not _SENTENCE_MARKS.isdisjoint(token.text) for token in tokens]
    words = [text for token, text in zip(tokens, texts, strict=True) if token.kind is Kind.WORD and len(text) > 1]
    shouting = len(words) > 1 and sum(map(str.isupper, words)) > SHOUTED_SHARE * len(words)
    chatty = len(words) <= SHORT_LINE or any(token.kind in _CHAT for token in tokens)
    asks = [False] * (len(tokens) + 1)
    for at in reversed(range(len(tokens))):
        asks[at] = "?" in texts[at] if marks[at] else asks[at + 1]
    found, opens = [], True
    for at, (token, text) in enumerate(zip(tokens, texts, strict=True)):
        fragment = len(text) <= LONGEST_FRAGMENT and (_tied(tokens, at - 2) or _tied(tokens, at))
        found.append(Place(text, opens, asks[at], shouting and text.isupper(), chatty, fragment))
        # People end a sentence with a face or a link as readily as with a full stop.
        opens = marks[at] or (opens if token.kind in (Kind.PUNCTUATION, Kind.HANDLE) else token.kind not in _SPELT)
    return found


def _tied(tokens: Sequence[Token], first: int) -> bool:
    """Whether the three tokens from `first` on are two pieces with one mark and no space between them."""
    if not 0 <= first <= len(tokens) - 3 or tokens[first + 1].text not in _JOINERS:
        return False
    left, mark, right = tokens[first : first + 3]
    initials = len(left.text) + len(right.text) <= LONGEST_FRAGMENT + 1  # and not two sentences: "vale.q tal"
    return left.end == mark.start and mark.end == right.start and (mark.text != "." or initials)
