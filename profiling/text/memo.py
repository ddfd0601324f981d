"""A cache for a function of one word, which `map` reads at the speed of a dict."""

from collections.abc import Callable
from typing import AnyStr, Generic, TypeVar

Value = TypeVar("Value")

_MOST_WORDS, _LONGEST_WORD = 1 << 15, 40


class Memo(dict[AnyStr, Value], Generic[AnyStr, Value]):
    """`memo[word]` is `function(word)`. It keeps no long word and starts again when full, so its size is bounded."""

    def __init__(self, function: Callable[[AnyStr], Value]) -> None:
        self._function: Callable[[AnyStr], Value] = function

    def __missing__(self, word: AnyStr) -> Value:
        value = self._function(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value
