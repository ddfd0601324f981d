"""Settings of the process: its logs and its HTTP port."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ServiceSettings(BaseModel):
    metrics_port: int | None = Field(
        None, ge=0, le=65535, description="The port for `/metrics`, `/healthz` and `/readyz`; 0 takes a free one."
    )
    metrics_host: str = Field("127.0.0.1", min_length=1, description="The address on which that port listens.")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field(
        "info", description="The least severe messages that are logged."
    )
    log_format: Annotated[Literal["text", "json"], AnyCase] = Field(
        "text", description="Plain lines, or one JSON object a line."
    )
