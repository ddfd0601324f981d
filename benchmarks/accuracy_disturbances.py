"""The messes of a real network, added to a stream: bots, copies, a joke, placeholder ages and biased labels."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from agewatch.daemon.birth_dates import DAY, HOUR
from benchmarks.accuracy_streams import OLD, YOUNG, Outcome, Stream, replay

Event = dict[str, Any]

SHARE = 0.02  # of the users, for a disturbance at its usual size
BOT_POSTS = 40


class Network:
    """A stream's events, to be changed. Users who are `involved` in a disturbance count for nothing."""

    def __init__(self, stream: Stream, calm: Outcome, times: int) -> None:
        with stream.events.open("rb") as lines:
            self.events = [each | {"time": _seconds(each["time"])} for each in map(json.loads, lines)]
        self.users, self.calm, self.draws = stream.users, calm, random.Random(0)
        self.size = round(times * SHARE * len(self.users))
        self.involved: set[str] = set()
        self.posts: dict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            if event["type"] == "post":
                self.posts[event["user_id"]].append(event)
        self.adults = [name for name, user in self.users.items() if min(user.age, user.declared_age or 0) >= 18]

    def join(self, name: str, age: int, texts: list[str], time: float | None = None) -> None:
        time = time or self.events[0]["time"] + self.draws.uniform(0, 20 * DAY)
        self.events.append({"type": "profile", "user_id": name, "time": time, "declared_age": age})
        for number, text in enumerate(texts, 1):
            self.events.append({"type": "post", "user_id": name, "time": time + number * HOUR, "text": text})

    def label(self, name: str, age: int, source: str = "moderator") -> None:
        time = self.posts[name][-1]["time"] + DAY
        self.events.append({"type": "label", "user_id": name, "time": time, "age": age, "source": source})

    def profiles(self) -> list[Event]:
        return [event for event in self.events if event["type"] == "profile"]


def bots(network: Network) -> None:
    """Bots that declare 15, and pad adverts with random words"""
    texts = (post["text"] for name in network.adults[:300] for post in network.posts[name])
    words = sorted({word for text in texts for word in text.split() if word.isalpha()})
    for number in range(network.size):
        padding = (" ".join(network.draws.choices(words, k=14)) for _ in range(BOT_POSTS))
        network.join(f"bot-{number}", 15, [f"Do not miss {each} now!!!" for each in padding])


def reposters(network: Network) -> None:
    """Bots that declare 14, and repost a mix of many adults' posts"""
    _repost(network, network.adults, 14)


def childlike_reposters(network: Network) -> None:
    """Bots that declare 30, and repost a mix of posts by users under 16"""
    _repost(network, [name for name, user in network.users.items() if user.age < 16], 30)


def _repost(network: Network, authors: list[str], age: int) -> None:
    texts = [post["text"] for name in authors for post in network.posts[name]]
    for number in range(network.size):
        network.join(f"reposter-{number}", age, network.draws.choices(texts, k=BOT_POSTS))


def copies(network: Network) -> None:
    """Accounts that declare 14, five of which copy each chosen adult"""
    for name in network.draws.sample(network.adults, network.size // 5):
        texts = [post["text"] + " lol" for post in network.posts[name]]
        for number in range(5):
            network.join(f"copy-{number}-{name}", 14, texts[number:], network.posts[name][-1]["time"])


def joke(network: Network) -> None:
    """Adults who all make one joke about being 13"""
    for name in network.draws.sample(network.adults, network.size):
        network.involved.add(name)
        network.events.append(network.posts[name][0] | {"id": "joke", "text": "i am 13 years old and what is this"})


def placeholders(network: Network) -> None:
    """Declared ages of 1 or 99"""
    for profile in network.draws.sample(network.profiles(), network.size):
        profile["declared_age"] = network.draws.choice((1, 99))


def wrong_labels(network: Network) -> None:
    """An upload that calls random users 13"""
    for name in network.draws.sample(sorted(network.posts), network.size // 2):
        network.involved.add(name)
        network.label(name, 13)


def appeals(network: Network) -> None:
    """Only appeals, from everyone who was wronged"""
    for kind in YOUNG, OLD:
        for name in network.calm.cases[kind]:
            if not network.users[name].deserves(kind):
                network.label(name, network.users[name].age, "appeal")


def default_dates(network: Network) -> None:
    """70% of profiles with one birth date"""
    for profile in network.profiles():
        if network.draws.random() < 0.7:
            profile |= {"declared_age": None, "birth_date": "2000-01-01"}


def five_at_once(network: Network) -> None:
    """The padded adverts, copies, joke, placeholders and wrong labels together"""
    for disturb in placeholders, bots, copies, joke, wrong_labels:
        disturb(network)


# Each with the multiple of its usual size.
DISTURBANCES: list[tuple[Callable[[Network], None], int]] = [
    (five_at_once, 1), (five_at_once, 5), (reposters, 1), (childlike_reposters, 1), (appeals, 1), (default_dates, 1),
]  # fmt: skip


def disturbed(stream: Stream) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """For the calm stream and then each disturbance: the children found, the posing adults, and the users wronged."""
    calm = stream.replayed()
    yield "Calm", _figures(calm, set())
    for disturb, times in DISTURBANCES:
        disturb(network := Network(stream, calm, times))
        with (path := stream.events.with_name("disturbed.jsonl")).open("w", encoding="utf-8") as out:
            out.writelines(json.dumps(event) + "\n" for event in sorted(network.events, key=lambda each: each["time"]))
        yield f"{disturb.__doc__}, times {times}", _figures(Outcome(stream.users, replay(path)), network.involved)


def _figures(outcome: Outcome, involved: set[str]) -> tuple[int, int, int]:
    young, old = ((outcome.cases[kind].keys() & outcome.users.keys()) - involved for kind in (YOUNG, OLD))
    children = {name for name in young if outcome.users[name].age < 14}
    posers = {name for name in old if outcome.users[name].age >= 18}
    return len(children), len(posers), len((young - children) | (old - posers))


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
