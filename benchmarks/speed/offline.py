"""The library and the offline commands."""

import html
import random
import string

from agewatch.profiling import Model
from agewatch.profiling.features.reader import Reader
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.peers import BATCH, PEERS, author_scores
from benchmarks.speed.timing import AGEWATCH, cpu_seconds, show, show_ratio, whole
from benchmarks.speed.timing import PEERS as PEER

RECIPE_AUTHORS = 100
SHAPE_POSTS = 40_000
_HTML = (
    '<p><span class="h-card"><a href="https://example.org/@pal" class="u-url mention">@<span>pal</span></a></span> '
    "{}</p>"
)


def predict(inputs: Inputs) -> None:
    """Model.predict, warmed on blog/train and timed once on blog/dev"""
    seen, unseen = ([author.texts for author in authors] for authors in (inputs.train, inputs.dev))
    posts = sum(map(len, unseen))
    model = Model.load(inputs.model)
    model.predict(seen, "en")
    seconds = {"agewatch": cpu_seconds(model.predict, unseen, "en")}
    for name in ("fastText", "Vowpal Wabbit"):
        peer = PEERS[name](inputs.peers / name)
        author_scores(peer, seen[:500])
        seconds[name] = cpu_seconds(author_scores, peer, unseen)
    fastest = min(seconds["fastText"], seconds["Vowpal Wabbit"])
    seconds["agewatch, the same posts again"] = cpu_seconds(model.predict, unseen, "en")
    seconds["agewatch, again, one author a call"] = cpu_seconds(lambda: [model.predict([own], "en") for own in unseen])
    for name, spent in seconds.items():
        show(name, f"{posts / spent:,.0f} posts a CPU s")
    show_ratio("predict against the faster peer", fastest / seconds["agewatch"], must=2, goal=5)


def train(inputs: Inputs) -> None:
    """train on blog/train, whole process"""
    assert inputs.model.exists()  # a first run of each compiles it
    whole(*PEER, "svm", inputs.corpus(inputs.train[:50]))
    ours = whole(*AGEWATCH, "train", inputs.train_corpus, "--out", inputs.new_path())
    show("agewatch", ours)
    theirs = whole(*PEER, "svm", inputs.train_corpus)
    show("scikit-learn TF-IDF + LinearSVC", theirs)
    show_ratio("train against scikit-learn", theirs.cpu / ours.cpu, must=3, goal=10)


def commands(inputs: Inputs) -> None:
    """The other offline commands, whole process"""
    for command in (("--help",), ("normalize",)):
        whole(*AGEWATCH, *command)  # compiles it
    show("--help", whole(*AGEWATCH, "--help"))
    show("normalize, one line", whole(*AGEWATCH, "normalize", given="ola k ase, tngo 12 añitos\n"))
    for lang, authors in (("en", inputs.dev), ("es", inputs.authors("pan15/es-train"))):
        lines = [" ".join(text.split()) for author in authors for text in author.texts][:10_000]
        cost = whole(*AGEWATCH, "normalize", "--lang", lang, given="\n".join(lines))
        show(f"normalize --lang {lang}, {len(lines):,} lines", cost)
    inputs.warm_up()
    replay = (*AGEWATCH, "replay", inputs.blog_stream(inputs.dev[:1]).path, *inputs.scoring)
    show("replay, one user", whole(*replay))
    show("the same, as the first run after installing", whole("env", f"NUMBA_CACHE_DIR={inputs.new_path()}", *replay))
    dev = inputs.corpus(inputs.dev)
    show(f"predict, {len(inputs.dev):,} authors", whole(*AGEWATCH, "predict", dev, "--model", inputs.model))
    report = inputs.new_path().with_suffix(".html")
    show("evaluate --report, the same", whole(*AGEWATCH, "evaluate", dev, "--model", inputs.model, "--report", report))
    few = inputs.train[:RECIPE_AUTHORS]
    corpus = inputs.corpus(few)
    for recipe in ("default", "sgd-text", "style-forest", "graph-forest"):
        options = ("--recipe", recipe, "--age-groups", "pan13", "--out", inputs.new_path())
        show(f"train --recipe {recipe}, {len(few)} authors", whole(*AGEWATCH, "train", corpus, *options))


def text(inputs: Inputs) -> None:
    """From strings to bags (Reader.read): microseconds a post with empty caches / again / fastText's whole score"""
    rng = random.Random(0)
    blog = [text for author in inputs.dev for text in author.texts]
    english = blog[:SHAPE_POSTS]
    tweets = {lang: inputs.authors(f"pan15/{lang}-train") for lang in ("es", "en")}
    noise = [" ".join("".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(10)) for _ in english[::10]]
    shapes: dict[str, tuple[list[str], str | None, int]] = {
        "English blog posts": (english, "en", BATCH),
        "the same, 50 a call": (english, "en", 50),
        "the same, with no language given": (english, None, BATCH),
        "the same, in Mastodon's HTML": ([_HTML.format(html.escape(text)) for text in english], "en", BATCH),
        "chat lines (their first 5 words)": ([" ".join(text.split()[:5]) for text in english], "en", BATCH),
        "long posts (40 joined)": ([" ".join(english[at : at + 40]) for at in range(0, len(english), 40)], "en", BATCH),
        "English tweets": ([text for author in tweets["en"] for text in author.texts], "en", BATCH),
        "Spanish tweets": ([text for author in tweets["es"] for text in author.texts], "es", BATCH),
        "10 never-repeated words": (noise, "en", BATCH),
    }
    peer = PEERS["fastText"](inputs.peers / "fastText")
    peer.scores(english)
    others = [text for author in inputs.train for text in author.texts][: 3 * SHAPE_POSTS]
    _read(Reader(), [*others, "😂"], None, BATCH)  # pays for what a process loads once, such as the phrases' regexes
    for name, (texts, lang, batch) in shapes.items():
        reader = Reader()
        reader.read(["I'm 12 todaaay", "tngo 12 años, k wenooo"], [None, None])  # loads the dictionaries
        seconds = [cpu_seconds(_read, reader, texts, lang, batch) for _ in range(2)] + [cpu_seconds(peer.scores, texts)]
        show(f"{name}, {len(texts):,}", " / ".join(f"{spent / len(texts) * 1e6:.1f}" for spent in seconds))


def _read(reader: Reader, texts: list[str], lang: str | None, batch: int) -> None:
    for at in range(0, len(texts), batch):
        part = texts[at : at + batch]
        reader.read(part, [lang] * len(part), addressed=[False] * len(part))
