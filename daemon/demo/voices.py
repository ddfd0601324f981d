"""Writes an invented user's posts from the templates in `resources/LANG/demo.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

_SLOT = re.compile(r"\{(\w+)\}")


@cache
def templates(lang: str) -> dict[str, Any]:
    return tomllib.loads(files("agewatch.resources").joinpath(lang, "demo.toml").read_text("utf8"))


def _falling(age: float, start: float, end: float) -> float:
    """1 up to the age `start`, 0 from `end`, and a straight line between."""
    return min(1.0, max(0.0, (end - age) / (end - start)))


class Voice:
    """Topics and spelling shift gradually with age, and everybody writes a little older or younger than they are."""

    def __init__(self, lang: str, age: int, rng: Random) -> None:
        self._templates, self._age, self._rng = templates(lang), age, rng
        seems = age + rng.gauss(0, 0.6)
        childish, grown = _falling(seems, 11, 17), 1 - _falling(seems, 16, 26)
        self._topics = {"child": 0.02 + childish, "teen": 1.05 - childish - grown, "adult": 0.03 + grown, "anyone": 0.8}
        self._topics["contact"] = 0.08  # friends of any age ask each other these things
        self._haste = 0.08 + 0.45 * childish + 0.35 * (1 - grown)

    def post(self) -> str:
        topics = self._rng.choices(list(self._topics), list(self._topics.values()), k=self._rng.randint(2, 3))
        return " ".join(map(self.sentence, topics))

    def filled(self, topic: str) -> str:
        """One of a topic's templates, in standard spelling."""
        slots = self._templates["slots"] | {"age": [str(self._age)]}
        return _SLOT.sub(lambda slot: self._rng.choice(slots[slot[1]]), self._rng.choice(self._templates[topic]))

    def sentence(self, topic: str) -> str:
        rng, text, chat = self._rng, self.filled(topic), self._templates["chat"]
        hasty = rng.random() < self._haste
        if hasty:
            text = " ".join(chat.get(word, word) for word in text.split())
        else:
            text = text[0].upper() + text[1:].replace(" i ", " I ")
        ending: str = rng.choice(self._templates["young_endings"]) if hasty else "."
        return text if text.endswith("?") else text + ending
