"""The events that operators send, and the parser that accepts or rejects each record."""

import functools
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal, NotRequired

import msgspec
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

MAX_BYTES = 1 << 20
MAX_NESTING = 64
MAX_AGE = 120
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
MAX_AHEAD = 86_400.0
MILLISECONDS_FROM = 1e11  # the year 5138 as seconds, 1973 as milliseconds
REASONS = ("empty", "too_large", "too_deep", "bad_json", "unknown_type", "bad_field", "bad_age", "bad_time")

Event = dict[str, Any]


class Rejected(Exception):
    """A record that is not a valid event. Neither `reason` nor `detail` repeats anything that it held."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("true and false are not numbers")
    return value


def _calendar_day(value: object) -> date:
    try:
        return datetime.fromisoformat(value).date()  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("write it as YYYY-MM-DD") from None


Name = Annotated[str, Field(strict=True, min_length=1, max_length=256)]
Id = Name | Annotated[int, Field(strict=True, gt=-(10**40), lt=10**40)]
OptionalId = Id | Literal[""] | None
Short = Annotated[str, Field(max_length=64)]
Age = Annotated[float, Field(ge=0, le=MAX_AGE, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Risk = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_boolean)]


@with_config(ConfigDict(cache_strings=False))
class Envelope(TypedDict):
    user_id: Id
    time: NotRequired[Annotated[str | float | None, Field(description="RFC 3339, or epoch seconds or milliseconds")]]
    id: NotRequired[OptionalId]


class PostEvent(Envelope):
    """Something that the user wrote."""

    type: NotRequired[Literal["post"]]
    text: str
    lang: NotRequired[Short | None]
    to: NotRequired[OptionalId]
    origin: NotRequired[Annotated[Literal["own", "repost"] | None, BeforeValidator(_folded)]]


class ProfileEvent(Envelope):
    """What the user declares. A field that is left out keeps its value."""

    type: Literal["profile"]
    birth_date: NotRequired[Annotated[date, BeforeValidator(_calendar_day)] | None]
    declared_age: NotRequired[Age | None]
    country: NotRequired[Short | None]
    parental_consent: NotRequired[bool | None]
    bio: NotRequired[str | None]


class LabelEvent(Envelope):
    """The user's age as of `time`, as established by a check or a review."""

    type: Literal["label"]
    age: NotRequired[Age | None]
    min_age: NotRequired[Age | None]
    max_age: NotRequired[Age | None]
    source: NotRequired[Annotated[Literal["verified", "moderator", "appeal"] | None, BeforeValidator(_folded)]]
    texts: NotRequired[list[str] | None]
    lang: NotRequired[Short | None]


class RetractEvent(Envelope):
    """Takes back one of the user's labels."""

    type: Literal["retract"]
    label_id: Id


class SignalEvent(Envelope):
    """Another system's estimate of the user's age, or of the risk in their conduct."""

    type: Literal["signal"]
    source: Annotated[Short, Field(min_length=1)]
    age: NotRequired[Age | None]
    risk: NotRequired[Risk | None]


class EraseEvent(Envelope):
    """Removes the user."""

    type: Literal["erase"]


SHAPES: dict[str, Any] = {
    "post": PostEvent,
    "profile": ProfileEvent,
    "label": LabelEvent,
    "retract": RetractEvent,
    "signal": SignalEvent,
    "erase": EraseEvent,
}
TYPES = tuple(SHAPES)
AGE_FIELDS = frozenset({"age", "min_age", "max_age", "declared_age", "birth_date"})
ID_FIELDS = frozenset({"user_id", "id", "to", "label_id"})


def schema() -> dict[str, Any]:
    """The JSON Schema of an event of any type."""
    return TypeAdapter(functools.reduce(lambda a, b: a | b, SHAPES.values())).json_schema()


class Parser:
    """Turns records into events. `fields` maps an event field to its dotted path in the operator's records."""

    def __init__(self, fields: Mapping[Any, str]) -> None:
        self._paths = dict(fields)
        self._decode = msgspec.json.Decoder().decode
        self._validators = {name: TypeAdapter(shape).validator.validate_python for name, shape in SHAPES.items()}

    def parse(self, raw: bytes | None, default_time: float, now: float) -> Event:
        """The event, with `type` and `time` filled in and `user_id` as text. Raises `Rejected`."""
        record = self._load(raw)
        if self._paths:
            record = self._mapped(record)
        kind = record.get("type")
        if kind != "post":
            kind = record["type"] = "post" if kind is None else _folded(kind)
            if kind not in TYPES:
                raise Rejected("unknown_type", f"type is not one of {', '.join(TYPES)}")
        time = _seconds(record.pop("time", None), default_time)
        if not EARLIEST <= time <= now + MAX_AHEAD:
            raise Rejected("bad_time", "time is before 2000 or more than a day ahead")
        try:
            event: Event = self._validators[kind](record)
        except ValidationError as error:
            raise _rejection(error) from None
        event["time"] = time
        event["user_id"] = str(event["user_id"])
        if kind != "post":
            _check_ages(event)
        return event

    def _load(self, raw: bytes | None) -> dict[str, Any]:
        if not raw:
            raise Rejected("empty", "the record is empty")
        if len(raw) > MAX_BYTES:
            raise Rejected("too_large", "the record is over 1 MiB")
        try:
            record = self._decode(raw)
            flat = raw.rfind(b"{") <= 0 and raw.find(b"[") < 0
            too_deep = not flat and raw.count(b"{") + raw.count(b"[") > MAX_NESTING and _too_deep(record)
        except RecursionError:
            too_deep = True
        except UnicodeDecodeError:
            raise Rejected("bad_json", "the record is not UTF-8") from None
        except ValueError as error:  # msgspec names the fault and its offset, never the content
            raise Rejected("bad_json", str(error)) from None
        if too_deep:
            raise Rejected("too_deep", f"the record nests deeper than {MAX_NESTING}")
        if type(record) is not dict:
            raise Rejected("bad_json", "the record is not a JSON object")
        return record

    def _mapped(self, record: dict[str, Any]) -> dict[str, Any]:
        """A field whose path is absent keeps its standard name, so plain events can share a topic with mapped ones."""
        found = {field: value for field, path in self._paths.items() if (value := _at(record, path)) is not None}
        return record | found


def _at(value: Any, path: str) -> Any:
    if path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _too_deep(record: object) -> bool:
    level = [record]
    for _ in range(MAX_NESTING):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return any(isinstance(value, dict | list) for value in level)


def _seconds(value: Any, default: float) -> float:
    if value is None:
        return default
    try:
        if type(value) is str and "-" in value:
            moment = datetime.fromisoformat(value.upper())
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise Rejected("bad_time", "time is neither RFC 3339 nor epoch seconds or milliseconds") from None
    return number / 1000 if number >= MILLISECONDS_FROM else number


def _rejection(error: ValidationError) -> Rejected:
    first = error.errors(include_url=False, include_input=False, include_context=False)[0]
    field = str(first["loc"][0])
    problem = first["msg"].removeprefix("Value error, ")
    if field in ID_FIELDS and first["type"] != "missing":
        problem = "it must be an integer or text of 1 to 256 characters"
    return Rejected("bad_age" if field in AGE_FIELDS else "bad_field", f"{field}: {problem[0].lower()}{problem[1:]}")


def _check_ages(event: Event) -> None:
    given = {field for field, value in event.items() if value is not None}
    if "birth_date" in given:
        days = (datetime.fromtimestamp(event["time"], UTC).date() - event["birth_date"]).days
        if not 0 <= days < (MAX_AGE + 1) * 365.25:
            raise Rejected("bad_age", f"birth_date is in the future or over {MAX_AGE} years ago")
    if event["type"] == "signal" and not given & {"age", "risk"}:
        raise Rejected("bad_field", "a signal needs age or risk")
    if event["type"] == "label" and not given & AGE_FIELDS:
        raise Rejected("bad_field", "a label needs age, or min_age and max_age")
    bounds = [event[field] for field in ("min_age", "age", "max_age") if field in given]
    if bounds != sorted(bounds):
        raise Rejected("bad_age", "min_age, age and max_age contradict each other")
