"""Settings of the engine, which `run` and `replay` share."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from agewatch.daemon.settings.cases import CaseSettings
from agewatch.daemon.settings.ingest import IngestSettings
from agewatch.daemon.settings.training import TrainingSettings

# A worker's journal has it write users often in any case, so a smaller cache costs it little.
WORKER_CACHE_MB, REPLAY_CACHE_MB = 32, 160

MinimumAge = Annotated[int, Field(ge=13, le=18)]
Country = Annotated[str, StringConstraints(to_upper=True, strip_whitespace=True, min_length=1)]


class EngineSettings(IngestSettings, CaseSettings, TrainingSettings):
    state: Path | None = Field(None, description="The folder that holds this worker's state.")
    minimum_age: MinimumAge = Field(14, description="The minimum age wherever `minimum_ages` names none.")
    minimum_ages: dict[Country, MinimumAge] = Field(
        {}, description="The minimum age by country, as your profiles spell it."
    )
    no_consent_countries: list[Country] = Field(
        ["AU"], description="Countries, as your profiles spell them, where a parent cannot consent to a younger user."
    )
    estimates: bool = Field(False, description="Keep each user's current estimate in the topic `PREFIX.estimates`.")
    lexicons: list[Path] = Field([], description="Your own lexicon files, which take precedence over the shipped ones.")
    half_life_days: float = Field(180, gt=0, description="Days after which evidence counts half.")
    idle_days: float = Field(365, gt=0, description="Days without an event after which a user is forgotten.")
    sample_rate: float = Field(0, ge=0, le=1, description="The share of users drawn for blind review.")
    cache_mb: int | None = Field(
        None,
        ge=1,
        description=f"Memory for recently active users, in megabytes. By default {WORKER_CACHE_MB} for `run` and "
        f"{REPLAY_CACHE_MB} for `replay`.",
    )
