"""Settings of the engine, which `run` and `replay` share."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

MinimumAge = Annotated[int, Field(ge=13, le=18)]
Country = Annotated[str, StringConstraints(to_upper=True, strip_whitespace=True, min_length=1)]
EventField = Literal[
    "type", "user_id", "time", "id", "text", "lang", "to", "origin", "birth_date", "declared_age", "country",
    "parental_consent", "bio", "age", "min_age", "max_age", "source", "texts", "label_id", "risk",
]  # fmt: skip


class EngineSettings(BaseModel):
    state: Path | None = Field(None, description="The folder that holds this worker's state.")
    model: Path | None = Field(None, description="A trained model to start from.")
    learn: bool = Field(True, description="Learn from declared ages and labels.")
    budget: int = Field(
        100, ge=0, description="New cases a day for each alert kind; 0 publishes whatever passes the floor at once."
    )
    minimum_age: MinimumAge = Field(14, description="The minimum age wherever `minimum_ages` names none.")
    minimum_ages: dict[Country, MinimumAge] = Field(
        {}, description="The minimum age by country, as your profiles spell it."
    )
    fields: dict[EventField, Annotated[str, Field(min_length=1)]] = Field(
        {}, description='Where your records hold each event field, such as `user_id = "author.id"`.'
    )
    lexicons: list[Path] = Field([], description="Your own lexicon files, which take precedence over the shipped ones.")
    half_life_days: float = Field(180, gt=0, description="Days after which evidence counts half.")
    idle_days: float = Field(365, gt=0, description="Days without an event after which a user is forgotten.")
    case_days: float = Field(30, gt=0, description="Days after which an unreviewed case expires.")
    sample_rate: float = Field(0, ge=0, le=1, description="The share of users drawn for blind review.")
    reservoir: int = Field(16_000, ge=100, description="The sample of users a language that a model learns from.")
    cache_mb: int = Field(160, ge=1, description="Memory for recently active users, in megabytes.")
