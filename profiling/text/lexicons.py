"""Reads the lexicons in `resources`."""

import lzma
from functools import cache
from importlib.resources import files

LANGUAGES = ("es", "en")


def rows(name: str) -> list[list[str]]:
    """The tab-separated rows of a file in `resources`, without comments and empty lines."""
    content = files("agewatch.resources").joinpath(name).read_bytes()
    lines = (lzma.decompress(content) if name.endswith(".xz") else content).decode().splitlines()
    return [line.split("\t") for line in lines if line and line != "#" and not line.startswith("# ")]


@cache
def emoticons(lang: str) -> dict[str, str]:
    """Each emoticon's name."""
    header, *families = rows("emoticons.tsv")
    return {face: family[header.index(lang)] for family in families for face in family[-1].split()}


@cache
def stopwords(lang: str) -> frozenset[str]:
    """The language's function words, in lower case."""
    return frozenset(word for (line,) in rows(f"{lang}/stopwords.txt") for word in line.split())


@cache
def contractions(lang: str) -> dict[str, str]:
    """Each contraction, in lower case, and the words it stands for."""
    return {short: long for short, long in rows(f"{lang}/contractions.tsv")}
