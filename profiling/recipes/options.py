"""The choices that training takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Options:
    """`rules` and `translate` are the normaliser's two stages, and `measure` is SUBDUE's."""

    rules: bool = True
    translate: bool = True
    measure: Literal["mdl", "size"] = "mdl"
    lexicons: tuple[Path, ...] = ()
