"""The peers, each through its fastest Python call, and the bare programs that hold them.

Each imports only its own library, so that none pays for another's start-up.
"""

import itertools
import json
import pickle
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

Posts = Sequence[tuple[str, bool]]  # a text, and whether a minor wrote it

BATCH = 2000
_TOKEN = re.compile(r"\w+|[^\w\s|:]")  # Vowpal Wabbit reserves those two


def _tokenised(text: str) -> str:
    return " ".join(_TOKEN.findall(text.lower()))


class Peer(Protocol):
    def __init__(self, model: Path) -> None: ...

    @staticmethod
    def train(posts: Posts, model: Path) -> None: ...

    def scores(self, texts: Sequence[str]) -> list[float]: ...


class FastText:
    def __init__(self, model: Path) -> None:
        import fasttext

        self._model = fasttext.load_model(str(model))

    @staticmethod
    def train(posts: Posts, model: Path) -> None:
        import fasttext

        lines = model.with_suffix(".txt")
        lines.write_text("".join(f"__label__{minor:d} {_tokenised(text)}\n" for text, minor in posts), "utf-8")
        learnt = fasttext.train_supervised(str(lines), wordNgrams=2, dim=10, epoch=1, thread=1, verbose=0)
        learnt.save_model(str(model))

    def scores(self, texts: Sequence[str]) -> list[float]:
        labels, chances = self._model.predict(list(map(_tokenised, texts)))
        return [p[0] if label[0] == "__label__1" else 1 - p[0] for label, p in zip(labels, chances, strict=True)]


class VowpalWabbit:
    def __init__(self, model: Path) -> None:
        import vowpalwabbit

        self._model = vowpalwabbit.Workspace(arg_list=["--quiet", "--testonly", "-i", str(model)])

    @staticmethod
    def train(posts: Posts, model: Path) -> None:
        import vowpalwabbit

        options = ["--quiet", "--loss_function", "hinge", "--ngram", "2", "-b", "20", "-f", str(model)]
        learner = vowpalwabbit.Workspace(arg_list=options)
        for text, minor in posts[:100_000]:  # the weights are dense, so more would not change its speed
            learner.learn(f"{1 if minor else -1} | {_tokenised(text)}")
        learner.finish()

    def scores(self, texts: Sequence[str]) -> list[float]:
        return [self._model.predict("| " + _tokenised(text)) for text in texts]


class PlainRiver:
    """Word 1-3-grams into a hinge model, and a few style counts into a forest of 10 trees."""

    def __init__(self, model: Path) -> None:
        self._words, self._hinge, self._forest = pickle.loads(model.read_bytes())  # written by `train`, in this run

    @staticmethod
    def train(posts: Posts, model: Path) -> None:
        river: Any = __import__("river", fromlist=["feature_extraction", "forest", "linear_model", "optim"])
        words = river.feature_extraction.BagOfWords(ngram_range=(1, 3))
        hinge = river.linear_model.LogisticRegression(loss=river.optim.losses.Hinge())
        forest = river.forest.ARFClassifier(n_models=10, seed=0)
        for text, minor in posts[:5000]:  # a larger forest and vocabulary would only slow it
            hinge.learn_one(words.transform_one(text), minor)
            forest.learn_one(_style(text), minor)
        model.write_bytes(pickle.dumps((words, hinge, forest)))

    def scores(self, texts: Sequence[str]) -> list[float]:
        return [
            self._hinge.predict_proba_one(self._words.transform_one(text))[True]
            + self._forest.predict_proba_one(_style(text)).get(True, 0.0)
            for text in texts
        ]


def _style(text: str) -> dict[str, float]:
    size = len(text) or 1
    return {"size": size} | {mark: text.count(mark) / size for mark in " .,!?'I"}


PEERS: dict[str, type[Peer]] = {"fastText": FastText, "Vowpal Wabbit": VowpalWabbit, "plain River": PlainRiver}


def author_scores(peer: Peer, authors: Sequence[Sequence[str]]) -> list[float]:
    scores = iter(peer.scores([text for texts in authors for text in texts]))
    return [sum(itertools.islice(scores, len(texts))) / len(texts) for texts in authors]


def _bare_loop(peer: Peer, batches: Iterable[list[bytes]]) -> None:
    """Keeps a mean score for each user in a dict, and saves nothing."""
    from pydantic import BaseModel

    class Event(BaseModel):
        type: str = "post"
        user_id: str
        time: datetime
        text: str = ""

    totals: dict[str, list[float]] = defaultdict(lambda: [0.0, 0])
    for batch in batches:
        posts = [event for event in map(Event.model_validate_json, batch) if event.type == "post"]
        for post, score in zip(posts, peer.scores([post.text for post in posts]), strict=True):
            total = totals[post.user_id]
            total[0] += score
            total[1] += 1


def _from_file(path: str) -> Iterator[list[bytes]]:
    with Path(path).open("rb") as file:
        while batch := list(itertools.islice(file, BATCH)):
            yield batch


def _from_kafka(bootstrap: str, count: str, *topics: str) -> Iterator[list[bytes]]:
    from kafka import KafkaConsumer

    consumer = KafkaConsumer(*topics, bootstrap_servers=bootstrap, auto_offset_reset="earliest", metrics_enabled=False)
    left = int(count)
    while left > 0:
        batch = [record.value for records in consumer.poll(500, max_records=BATCH).values() for record in records]
        left -= len(batch)
        yield batch
    consumer.close()


def _svm(corpus: str) -> None:
    """scikit-learn's word and character TF-IDF into a LinearSVC, one document an author."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    texts, bands = defaultdict(list), {}
    with Path(corpus).open(encoding="utf-8") as file:
        for row in map(json.loads, file):
            texts[row["user_id"]].append(row["text"])
            bands[row["user_id"]] = (row["age"] >= 14) + (row["age"] >= 18)
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=3, sublinear_tf=True, lowercase=False)
    documents = ["\n".join(posts) for posts in texts.values()]
    make_pipeline(make_union(words, letters), LinearSVC()).fit(documents, list(bands.values()))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["svm", corpus]:
            _svm(corpus)
        case ["file", name, models, path]:
            _bare_loop(PEERS[name](Path(models, name)), _from_file(path))
        case ["kafka", name, models, *source]:
            _bare_loop(PEERS[name](Path(models, name)), _from_kafka(*source))
        case _:
            sys.exit("This is a part of `python -m benchmarks.speed`.")
