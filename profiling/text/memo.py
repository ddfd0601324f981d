"""A cache for a function of one word, which `map` reads at the speed of a dict."""

from collections.abc import Callable
from typing import AnyStr, Generic, TypeVar

Value = TypeVar("Value")

_MOST_WORDS = 1 << 15


class Memo(dict[AnyStr, Value], Generic[AnyStr, Value]):
    """`memo[word]` is `function(word)`. It keeps no long word and starts again when full, so its size is bounded."""

    def __init__(self, function: Callable[[AnyStr], Value], *, longest: int = 40) -> None:
        self._function: Callable[[AnyStr], Value] = function
        self._longest = longest

    def __missing__(self, word: AnyStr) -> Value:
        value = self._function(word)
        if len(word) <= self._longest:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value
