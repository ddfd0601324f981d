"""`agewatch normalize`: shows how posts are read."""

import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from agewatch.daemon.cli.options import config_option
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.text.lexicons import LANGUAGES

if TYPE_CHECKING:
    from agewatch.profiling.text.normaliser import Normaliser
    from agewatch.profiling.text.tokens import Token

# Other programs take these for line ends, which would break "one line out for each line in".
_BREAKS = "\v\f\r\x1c\x1d\x1e\x85\u2028\u2029"
_AS_SPACES = dict.fromkeys(map(ord, _BREAKS + "\xa0"), " ")
_AS_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in _BREAKS}


def _lines(source: BinaryIO) -> Iterator[str]:
    for number, raw in enumerate(source):
        if number == 0 and raw.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise AgewatchError(f"{source.name} is UTF-16. Save it as UTF-8.")
        yield raw.decode("utf-8" if number else "utf-8-sig", "replace").removesuffix("\n").removesuffix("\r")


def _joined(line: str, tokens: Sequence["Token"], standards: Sequence[str]) -> str:
    """The line with each token replaced, and a space added where two replacements would run together."""
    pieces, done = [""], 0
    for token, standard in zip(tokens, standards, strict=True):
        gap = line[done : token.start]
        named = standard != token.text and token.kind != "word"
        touching = pieces[-1][-1:].isalnum() or (named and pieces[-1])
        pieces += gap if gap.isspace() else " " if gap or (touching and standard[0].isalnum()) else "", standard
        done = token.end
    return "".join(pieces).strip().translate(_AS_SPACES)


def _reading(line: str, normaliser: "Normaliser", lang: str | None, today: date) -> dict[str, Any]:
    from agewatch.profiling.text.language import detect
    from agewatch.profiling.text.stated_age import stated_age
    from agewatch.profiling.text.tokens import tokenize

    lang = lang or detect(line)
    tokens = tokenize(line)
    standards = normaliser.line(tokens, lang)
    stated = stated_age(tokens, standards, lang, today, text=line)
    return {
        "lang": lang,
        "text": _joined(line, tokens, standards),
        "stated_age": stated and {"min": stated.min, "max": stated.max},
        "tokens": [token._asdict() | {"standard": standard} for token, standard in zip(tokens, standards, strict=True)],
    }


def _language(_context: click.Context, _option: click.Parameter, tag: str | None) -> str | None:
    from agewatch.profiling.text.language import OTHER, given

    if (lang := given(tag)) == OTHER:
        raise click.BadParameter(f"{tag!r} is not one of {', '.join(LANGUAGES)}.")
    return lang


@click.command()
@click.argument("sources", metavar="[FILE]...", nargs=-1, type=click.File("rb"))
@click.option("--lang", metavar="|".join(LANGUAGES), callback=_language, help="Default: detected for each line.")
@click.option("--json", "as_json", is_flag=True, help="Print the language, the tokens and any stated age as JSON.")
@click.option(
    "--lexicon",
    "lexicons",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A lexicon file of your own, in place of the `lexicons` setting. May be repeated.",
)
@config_option
def normalize(
    sources: tuple[BinaryIO, ...], lang: str | None, as_json: bool, lexicons: tuple[Path, ...], config: Path | None
) -> None:
    """Rewrite chat spelling as standard Spanish or English.

    Reads UTF-8 from each FILE, or from standard input, and prints one line for each line read.

    \b
        echo "q tal wapa, tngo 12 añitos" | agewatch normalize
    """
    from agewatch.daemon.settings import load
    from agewatch.profiling.text.normaliser import Normaliser

    normaliser = Normaliser(load(config, lexicons=list(lexicons) or None).lexicons)
    today = datetime.now(UTC).date()
    for source in sources or (sys.stdin.buffer,):
        for line in _lines(source):
            reading = _reading(line, normaliser, lang, today)
            shown = json.dumps(reading, ensure_ascii=False).translate(_AS_ESCAPES) if as_json else reading["text"]
            click.echo(shown.encode())
