"""A model trained by one of the papers' recipes. It answers like the daemon's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.evidence.records import Estimate
from agewatch.profiling.models import storage
from agewatch.profiling.models.model import tags_of
from agewatch.profiling.recipes import graph_forest, sgd_text, style_forest
from agewatch.profiling.recipes.documents import tokenised
from agewatch.profiling.recipes.method import Arrays, Classes, Corpus, Method
from agewatch.profiling.recipes.options import Options
from agewatch.profiling.text import language
from agewatch.profiling.text.markup import own_text
from agewatch.profiling.text.tokens import Kind, tokenize

METHODS: dict[str, Method] = {"sgd-text": sgd_text, "style-forest": style_forest, "graph-forest": graph_forest}
_DETECTION_SAMPLE = 2000  # characters, from posts spread over the author's whole text
_DETECTION_POSTS = 20


@dataclass(frozen=True)
class LanguageModel:
    """What was learnt of one language."""

    genders: tuple[str, ...]
    arrays: Arrays


class _Header(msgspec.Struct):
    age_groups: tuple[str, ...]
    genders: dict[str, tuple[str, ...]]  # by language
    rules: bool
    translate: bool
    measure: Literal["mdl", "size"]


@dataclass(frozen=True, eq=False)
class PaperModel:
    """`authors` are the sorted hashes of those whom it was trained on."""

    recipe: str
    age_groups: tuple[str, ...]
    parts: dict[str, LanguageModel]
    options: Options
    authors: NDArray[np.uint64]

    @property
    def genders(self) -> tuple[str, ...]:
        return tuple(sorted({gender for part in self.parts.values() for gender in part.genders}))

    def predict(
        self,
        authors: Sequence[Sequence[str]],
        lang: str | Sequence[str | None] | None = None,
        user_ids: Sequence[str] | None = None,
    ) -> list[Estimate]:
        """One estimate for each author's posts. `lang` is one tag for all or one each; without it, it is detected.

        An author with no words, or in a language that the model lacks, gets no `age_group` and an empty `p`.
        `user_ids` change nothing, since these recipes have no folds.
        """
        tags = tags_of(authors, lang)
        estimates = [Estimate(len(texts), None, {}) for texts in authors]
        for written_in, members in by_language(authors, tags).items():
            if part := self.parts.get(written_in):
                corpus = Corpus(tokenised(authors[member] for member in members), written_in, self.options)
                shares = METHODS[self.recipe].estimate(part.arrays, corpus, self.classes(part))
                for member, ages, genders in zip(members, *shares, strict=True):
                    estimates[member] = Estimate(
                        posts=len(authors[member]),
                        age_group=self.age_groups[ages.argmax()],
                        p=dict(zip(self.age_groups, ages.tolist(), strict=True)),
                        gender=part.genders[genders.argmax()] if part.genders else None,
                    )
        return estimates

    def classes(self, part: LanguageModel) -> Classes:
        return Classes(len(self.age_groups), len(part.genders))

    def to_bytes(self) -> bytes:
        genders = {lang: part.genders for lang, part in self.parts.items()}
        header = _Header(self.age_groups, genders, self.options.rules, self.options.translate, self.options.measure)
        arrays = {f"{lang}/{name}": array for lang, part in self.parts.items() for name, array in part.arrays.items()}
        return storage.encode(
            storage.Stored(self.recipe, msgspec.to_builtins(header), arrays | {"authors": self.authors})
        )

    def save(self, path: str | Path) -> None:
        storage.save(path, self.to_bytes())

    @classmethod
    def restore(cls, stored: storage.Stored, lexicons: Sequence[Path]) -> Self:
        header = msgspec.convert(stored.header, _Header)
        if len(header.age_groups) < 2 or not set(header.genders) <= set(language.LANGUAGES):
            raise ValueError("it lacks age groups or names an unknown language")
        options = Options(header.rules, header.translate, header.measure, tuple(lexicons))
        parts = {lang: LanguageModel(genders, _under(stored.arrays, lang)) for lang, genders in header.genders.items()}
        model = cls(stored.recipe, header.age_groups, parts, options, stored.arrays["authors"])
        for lang, part in parts.items():
            METHODS[stored.recipe].check(part.arrays, lang, model.classes(part))
        return model


def _under(arrays: Arrays, name: str) -> Arrays:
    return {key.removeprefix(f"{name}/"): array for key, array in arrays.items() if key.startswith(f"{name}/")}


def by_language(authors: Sequence[Sequence[str]], tags: Sequence[str | None]) -> dict[str, list[int]]:
    """The places of the authors who write in each language. Those who wrote no word are in none."""
    members = defaultdict(list)
    for place, (texts, tag) in enumerate(zip(authors, tags, strict=True)):
        if any(token.kind is Kind.WORD for text in texts for token in tokenize(own_text(text))):
            posts = [text for text in texts if text.strip()]
            spread = posts[:: len(posts) // _DETECTION_POSTS + 1]
            sample = (own_text(text)[: _DETECTION_SAMPLE // len(spread)] for text in spread)
            members[language.given(tag) or language.detect(" ".join(sample))].append(place)
    return members
