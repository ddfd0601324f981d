"""A model: what is learnt for each language, and how it is stored."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from agewatch.profiling import memory
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.evidence.age_classes import UNDECLARED, Floats, Ints
from agewatch.profiling.evidence.odds import log_odds
from agewatch.profiling.evidence.records import Claim, Estimate, Subject
from agewatch.profiling.features.bags import Counts
from agewatch.profiling.models import assessing, scoring, storage
from agewatch.profiling.models.folds import Keys, fold_draw, user_key
from agewatch.profiling.models.groups import Groups
from agewatch.profiling.models.part import Arrays, Part
from agewatch.profiling.models.targets import BANDS
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.language import Languages, given

if TYPE_CHECKING:
    from agewatch.profiling.features.reader import Authors, Reader

_BATCH = 1024  # authors whose bags are held at once


class _Header(msgspec.Struct):
    age_groups: tuple[str, ...]
    genders: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """Estimates ages from posts. `Model()` knows no style. `assessing.assess_users` joins style with other evidence.

    The three mappings are by language. `parts` estimate the three bands; a corpus with its own `age_groups` trains
    `group_parts` instead. `authors` are the sorted hashes of those whom `train` learnt from. `evidence` is what was
    learnt about the other kinds of evidence, for all languages. `name` is the version under which it was stored.
    """

    parts: Mapping[str, Part] = field(default_factory=dict)
    group_parts: Mapping[str, Groups] = field(default_factory=dict)
    gender_parts: Mapping[str, Groups] = field(default_factory=dict)
    age_groups: tuple[str, ...] = BANDS
    genders: tuple[str, ...] = ()
    authors: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    lexicons: tuple[Path, ...] = ()
    evidence: Arrays = field(default_factory=dict)
    name: str = ""
    recipe = "default"

    @property
    def for_daemon(self) -> bool:
        return not (self.group_parts or self.gender_parts)

    @cached_property
    def version(self) -> str:
        """A short hash of the content."""
        return self.name or storage.version_of(self.to_bytes())

    def style(self, bags: Sequence[bytes], keys: Keys) -> scoring.Styles:
        """What each user's writing says of their age. `keys` pick their folds. No row depends on the others."""
        return scoring.styles(self.parts, bags, keys)

    def post_weights(self, posts: Ragged, keys: Keys, languages: Languages) -> Floats:
        """How far each post pulls its author towards a child and towards an adult; NaN in a language without a part."""
        return scoring.post_weights(self.parts, posts, keys, languages)

    @memory.collector_paused()
    def predict(
        self,
        authors: Sequence[Sequence[str]],
        lang: str | Sequence[str | None] | None = None,
        user_ids: Sequence[str] | None = None,
    ) -> list[Estimate]:
        """One estimate for each author's posts. `lang` is one tag for all or one each; without it, it is detected.

        An author with no words, or in a language that the model lacks, gets no `age_group` and an empty `p`.
        Give `user_ids` with a model that a daemon learnt: each author is then scored as the daemon scores them, by the
        fold that never saw their declared age.
        """
        tags = tags_of(authors, lang)
        if user_ids is not None and len(user_ids) != len(authors):
            raise ValueError("give one user id for each author")
        keys = None if user_ids is None else np.array([fold_draw(user_key(user_id)) for user_id in user_ids])
        memory.keep_freed()
        estimates = []
        for start in range(0, len(authors), _BATCH):
            batch = authors[own := slice(start, start + _BATCH)]
            read = shared_reader(self.lexicons).authors(batch, tags[own])
            found = self._estimated(read, tags[own], None if keys is None else keys[own])
            for texts, (p, gender) in zip(batch, found, strict=True):
                estimates.append(Estimate(len(texts), max(p, key=p.__getitem__, default=None), p, gender))
        return estimates

    def _estimated(
        self, read: "Authors", tags: Sequence[str | None], keys: NDArray[np.int64] | None
    ) -> list[tuple[dict[str, float], str | None]]:
        counts, subjects = Counts(read.bags), as_subjects(read)
        ages: dict[int, dict[str, float]] = {}
        genders: dict[int, str] = {}
        for lang, members in by_known_language(counts, tags, {*self.parts, *self.group_parts}).items():
            places = members.tolist()
            bags = [read.bags[place] for place in places]
            if part := self.parts.get(lang):
                first_level, own = (part.style.pooled, places) if keys is None else (part.style, keys[places])
                style = part.likelihoods(first_level.features(bags, own, counts.of(places)))
                priors = np.tile(part.shares, (UNDECLARED + 1, 1))
                odds = log_odds([subjects[place] for place in places], priors, style)
                ages.update(zip(places, assessing.bands((odds * part.weights).sum(axis=2)), strict=True))
            elif groups := self.group_parts.get(lang):
                for place, row in zip(places, groups.chances(bags).tolist(), strict=True):
                    ages[place] = dict(zip(self.age_groups, row, strict=True))
            if groups := self.gender_parts.get(lang):
                genders.update(zip(places, [self.genders[at] for at in groups.chances(bags).argmax(1)], strict=True))
        return [(ages.get(place, {}), genders.get(place)) for place in range(len(subjects))]

    def to_bytes(self) -> bytes:
        arrays: dict[str, NDArray[Any]] = {"authors": self.authors}
        arrays |= {f"evidence/{name}": array for name, array in self.evidence.items()}
        kinds: dict[str, Mapping[str, Part | Groups]]
        kinds = {"bands": self.parts, "groups": self.group_parts, "gender": self.gender_parts}
        for kind, parts in kinds.items():
            for lang, part in parts.items():
                arrays |= {f"{kind}/{lang}/{name}": array for name, array in part.arrays().items()}
        header = msgspec.to_builtins(_Header(self.age_groups, self.genders))
        return storage.encode(storage.Stored(self.recipe, header, arrays))

    def save(self, path: str | Path) -> None:
        storage.save(path, self.to_bytes())

    @staticmethod
    def from_bytes(data: bytes) -> "Model":
        """The inverse of `to_bytes`. Raises AgewatchError for anything else."""
        return _restore(storage.decode(data), ())

    @staticmethod
    def load(path: str | Path, lexicons: Sequence[Path] = ()) -> "Model":
        """A saved model of the default recipe. `lexicons` are the operator's own, if it was trained with any."""
        stored = storage.load(path)
        try:
            return _restore(stored, lexicons)
        except AgewatchError as error:
            raise AgewatchError(f"{path}: {error}") from None


def tags_of(authors: Sequence[Sequence[str]], lang: str | Sequence[str | None] | None) -> Sequence[str | None]:
    """Checks the first two arguments of a `predict`, and returns each author's language tag."""
    if any(isinstance(texts, str) for texts in authors):
        raise TypeError("give each author as a list of posts, not as one string")
    tags = [lang] * len(authors) if lang is None or isinstance(lang, str) else lang
    if len(tags) != len(authors):
        raise ValueError("give one language for all authors, or one for each")
    return tags


@lru_cache(maxsize=1)
def shared_reader(lexicons: tuple[Path, ...]) -> "Reader":
    """One reader for all models, so that its caches stay warm."""
    from agewatch.profiling.features.reader import Reader

    return Reader(lexicons)


def by_known_language(counts: Counts, tags: Sequence[str | None], known: Container[str | None]) -> dict[str, Ints]:
    """The places of a corpus's authors who wrote any words, by their posts' language if it is known, or else by tag."""
    languages = [own if own in known else given(tag) or own for own, tag in zip(counts.language, tags, strict=True)]
    return scoring.by_language(languages, counts.words >= 1)


def as_subjects(read: "Authors") -> list[Subject]:
    """Authors of a corpus, which has no times: every statement counts as today's."""
    claims = {at: tuple(Claim(s.min, s.max + 1, 1.0, s.kind) for s in said) for at, said in read.stated.items()}
    return [Subject(place, bag, None, claims.get(place, ())) for place, bag in enumerate(read.bags)]


def _restore(stored: storage.Stored, lexicons: Sequence[Path]) -> "Model":
    if stored.recipe != Model.recipe:
        raise AgewatchError(f"its recipe is {stored.recipe[:40]!r}, and the daemon takes only the default recipe")
    try:
        if not all(np.isfinite(array).all() for array in stored.arrays.values() if array.dtype.kind == "f"):
            raise ValueError("it holds numbers that are not finite")
        header = msgspec.convert(stored.header, _Header)
        parts = {lang: Part.restore(arrays) for lang, arrays in _by_language(stored, "bands").items()}
        groups, genders = _groups(stored, "groups", header.age_groups), _groups(stored, "gender", header.genders)
        return Model(
            parts,
            groups,
            genders,
            header.age_groups,
            header.genders,
            stored.arrays["authors"],
            tuple(lexicons),
            storage.folders(stored.arrays).get("evidence", {}),
            stored.version,
        )
    except (KeyError, TypeError, ValueError) as error:
        raise AgewatchError(f"the model is damaged: {error}") from None


def _by_language(stored: storage.Stored, kind: str) -> Mapping[str, Arrays]:
    return storage.folders(storage.folders(stored.arrays).get(kind, {}))


def _groups(stored: storage.Stored, kind: str, names: tuple[str, ...]) -> dict[str, Groups]:
    parts = {lang: Groups.restore(arrays) for lang, arrays in _by_language(stored, kind).items()}
    if any(part.slopes.shape[1] != len(names) for part in parts.values()):
        raise ValueError("its groups do not match their names")
    return parts
