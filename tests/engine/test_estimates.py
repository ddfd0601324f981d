"""What other services are told: each user's estimate, and the requests for age checks."""

import json
from contextlib import closing, contextmanager

from click.testing import CliRunner

from agewatch.daemon.cli import main
from agewatch.daemon.engine import Engine
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, REGISTRY, StateFolder
from tests.engine.desk import CHECK, DAY, YOUNG
from tests.engine.streams import START, chatter, event, label, lines, post, profile, replay, says


@contextmanager
def worker(path, **changes):
    """Gives a function that takes some events on some day, and returns the estimates that were published."""
    settings = EngineSettings(**{"estimates": True, "learn": False, **changes})
    with closing(StateFolder(path, shards=1, origin="test")) as folder:
        stores = {part: folder.open(part) for part in (REGISTRY, DESK, 0)}
        engine = Engine(settings, stores[REGISTRY], 1, background=True)
        engine.adopt(DESK, stores[DESK])
        engine.adopt(0, stores[0])

        def step(*events, day=0):
            now = START + day * DAY + 60
            reading = EventReader(settings).read(None, lines(events), [now] * len(events), now)
            engine.accept(engine.digest([reading.events]), now)
            engine.tick(now, busy=False)
            published = engine.drain().estimates
            for store in stores.values():
                store.commit(0)
            return [(user, value and json.loads(value)) for user, value in published]

        with closing(engine):
            yield step


def test_an_estimate_is_written_only_when_it_has_moved_even_over_a_restart(tmp_path):
    with worker(tmp_path) as step:
        ((_, first),) = step(profile("u", 16))
        assert step(*chatter("u", 30), profile("u", 16)) == []
        ((_, moved),) = step(*says("u", 12, times=1))
    assert first["p"]["under_minimum"] < 0.2 < moved["p"]["under_minimum"]
    assert first["estimated_age"]["max"] >= 16 > 12 >= moved["estimated_age"]["min"]
    assert set(moved) == {"user_id", "time", "minimum_age", "posts", "model_version", "estimated_age", "p"}
    with worker(tmp_path) as step:
        assert step(*chatter("u", 10, day=1, first=30), day=1) == []


def test_a_new_age_range_is_a_move_though_the_chances_stay(tmp_path):
    with worker(tmp_path) as step:
        step(label("u", 25))
        ((_, moved),) = step(label("u", 40, day=1), day=1)
    assert (moved["estimated_age"], moved["p"]) == ({"min": 40, "max": 40}, {"under_minimum": 0, "minor": 0})


def test_each_user_is_held_to_their_own_minimum_age_and_to_a_new_one(tmp_path):
    def chances(published):
        return {user: (each["minimum_age"], each["p"]["under_minimum"]) for user, each in published}

    with worker(tmp_path, minimum_ages={"AU": 16}) as step:
        published = step(profile("a", 15, country="AU"), profile("e", 15, country="ES"), label("a", 15), label("e", 15))
    assert chances(published) == {"a": (16, 1), "e": (14, 0)}
    with worker(tmp_path, minimum_age=16) as step:
        assert chances(step()) == {"e": (16, 1)}


def test_erasure_and_expiry_leave_a_tombstone(tmp_path):
    with worker(tmp_path, idle_days=10) as step:
        step(profile("erased", 20), profile("idle", 20))
        assert step(event("erase", "erased", 1), event("erase", "never-seen", 1), day=1) == [("erased", None)]
        assert step(day=12) == [("idle", None)]


def test_estimates_are_off_by_default_and_cover_everyone_once_on(tmp_path):
    with worker(tmp_path, estimates=EngineSettings().estimates) as step:
        assert step(profile("a", 20), *says("b", 12)) == []
    with worker(tmp_path) as step:
        assert sorted(user for user, _ in step()) == ["a", "b"]
    with worker(tmp_path, estimates=False) as step:
        assert step(event("erase", "a", 1), day=1) == [("a", None)]


def test_a_replay_writes_the_last_estimate_of_everyone_but_the_erased(tmp_path):
    events = [profile("a", 30), *says("b", 12), profile("c", 30), event("erase", "c", 1), label("b", 35, day=1)]
    file = tmp_path / "estimates.jsonl"
    CliRunner().invoke(main, ["replay", "-", "--estimates-file", str(file)], b"\n".join(lines(events)))
    found = {each["user_id"]: each for each in map(json.loads, file.read_text().splitlines())}
    assert (sorted(found), found["b"]["estimated_age"]) == (["a", "b"], {"min": 35, "max": 35})


def doubtful(user, day=0):
    """Somebody who may be 13 or 14, which is not enough for a case."""
    return [profile(user, 15, day), post(user, "i am in 8th grade", day, lang="en")]


def test_a_check_goes_once_to_a_doubtful_user_whose_later_words_still_open_a_case():
    others = [*says("case", 12), *doubtful("verified"), label("verified", 14), profile("unknown", 30)]
    later = [post("u", "i am in middle school", 3, lang="en"), *says("u", 12, day=5)]
    alerts = replay([*others, *doubtful("u"), *later, *chatter("unknown", 1, day=50)], age_checks=100).alerts
    opened = [(each.user_id, each.kind) for each in alerts if each.status == "open"]
    assert opened == [("case", YOUNG), ("u", CHECK), ("u", YOUNG)]


def test_turning_checks_on_or_raising_the_sample_rate_reaches_users_already_known(tmp_path):
    users = [each for n in range(200) for each in chatter(f"u{n}", 10)]
    before = replay([*users, *doubtful("doubtful")], state=tmp_path, sample_rate=0.1)
    after = replay([], state=tmp_path, sample_rate=0.5, age_checks=5)
    first, further = ({user for user, _ in each.story("random_sample")} for each in (before, after))
    assert 10 < len(first) < 30 and 80 < len(first | further) < 120 and not first & further
    assert (before.story(CHECK), after.story(CHECK)) == ([], [("doubtful", "open")])
