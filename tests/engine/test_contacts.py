"""Contacts and the estimates that pass along them, through engines joined by hand instead of by Kafka."""

from itertools import combinations

import pytest

from agewatch.daemon.birth_dates import HOUR
from agewatch.daemon.cases.cases import FIRST_POST_WAIT
from agewatch.daemon.engine import Engine
from agewatch.daemon.ingest.reader import EventReader
from agewatch.daemon.messages import shard_of, user_key
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.store import DESK, REGISTRY, StateFolder
from agewatch.daemon.store_keys import USERS
from agewatch.daemon.users.access import evidence_of
from agewatch.daemon.users.social import MAX_CONTACTS
from agewatch.profiling.models.model import Model
from tests.engine.streams import START, codes, event, label, lines, post, profile, says
from tests.evidence.users import learnt

SHARDS, TICKS = 3, 12
YOUNG, OLD = "under_minimum_age", "older_than_declared"
KIDS = [f"kid-{number}" for number in range(6)]


class Network:
    """Workers that share out the shards. Their model knows that friends are alike in age, and nothing of style."""

    def __init__(self, path, workers):
        Model(evidence=learnt()).save(path / "model")
        self.settings = EngineSettings(budget=0, learn=False, model=path / "model")
        self.folder = StateFolder(path / "state", shards=SHARDS, origin="test")
        self.registry, self.workers = self.folder.open(REGISTRY), workers
        self.stores = {part: self.folder.open(part) for part in (*range(SHARDS), DESK)}
        self.now, self.alerts, self.parcel_bytes = START + 24 * HOUR, [], 0
        self.start()

    def start(self):
        self.engines = [Engine(self.settings, self.registry, SHARDS, background=True) for _ in range(self.workers)]
        for part, store in self.stores.items():
            self.owner(part).adopt(part, store)
        self.run(ticks=1)
        for engine in self.engines:
            engine.refresh()

    def owner(self, part):
        return self.engines[part % self.workers]

    def run(self, *events, ticks=TICKS):
        reading = EventReader(self.settings).read(None, lines(events), [self.now] * len(events), self.now)
        self.engines[0].accept(self.engines[0].digest([reading.events]), self.now)
        for _ in range(ticks):
            for engine in self.engines:
                engine.tick(self.now, busy=False)
                output = engine.drain()
                self.alerts += output.alerts
                for part, parcel in output.parcels:
                    self.parcel_bytes += len(parcel)
                    self.owner(part).receive(part, parcel, self.now)
        for store in (self.registry, *self.stores.values()):
            store.commit(0)

    def case(self, user, kind=YOUNG):
        alerts = [each for each in self.alerts if (each.user_id, each.kind) == (user, kind)]
        return alerts[-1] if alerts and alerts[-1].status != "withdrawn" else None

    def held(self, user):
        store = self.stores[shard_of(user_key(user), SHARDS)]
        return evidence_of(store, self.registry, SHARDS, user, self.settings)

    def added(self, user, kind=YOUNG):
        """What the user's contacts add to a score."""
        return self.held(user)["findings"][kind].get("contacts", 0)

    def rows(self):
        return [row for shard in range(SHARDS) for _, row in self.stores[shard].items(USERS)]


@pytest.fixture(params=[1, SHARDS], ids=["one worker", "three workers"])
def network(request, tmp_path):
    network = Network(tmp_path, request.param)
    yield network
    network.folder.close()


def children(names=KIDS):
    """They declare 15, and say that they are 12."""
    return [each for name in names for each in (profile(name, 15), *says(name, 12))]


def quiet(*names, age=15):
    """They have posted, so that a case need not wait for a post to show."""
    return [each for name in names for each in (profile(name, age), post(name, "good morning"))]


def befriends(user, others, day=0.1, **fields):
    return [event("connection", user, day, to=other, **fields) for other in others]


def writes(senders, receivers, day=0.1):
    return [post(one, "see you later then", day, to=other) for one in senders for other in receivers]


def test_a_child_with_no_posts_is_found_by_friends_who_are_counted_and_not_named(network):
    network.run(*children(), profile("u", 15), *befriends("u", KIDS))
    network.now += FIRST_POST_WAIT
    network.run()
    assert len({shard_of(user_key(name), SHARDS) for name in KIDS}) > 1
    assert codes(network.case("u")) == {"contacts"}
    assert network.case("u").reasons[0].detail == "about 6 of their 6 contacts seem to be under 14"
    assert "kid-" not in network.case("u").model_dump_json() + str(network.held("u"))


def test_a_user_known_only_from_others_connections_is_estimated(network):
    network.run(*children(), *(each for kid in KIDS for each in befriends(kid, ["u"])))
    assert network.added("u") > 2


def test_what_friends_say_later_is_passed_on_to_friends_of_friends(network):
    between = [f"between-{number}" for number in range(5)]
    network.run(
        *quiet("u", *between, *KIDS),
        *(each for name in between for each in befriends(name, ["u", *KIDS])),
    )
    assert not network.case("u")
    network.run(*(each for kid in KIDS for each in says(kid, 12, day=0.5, times=4)))
    assert network.case("u")


def test_friends_verified_ages_are_passed_on(network):
    network.run(*quiet("u", *KIDS), *befriends("u", KIDS))
    network.run(*(label(kid, 12, day=0.5) for kid in KIDS))
    assert network.case("u")


def test_either_end_can_remove_a_connection_and_the_case_goes_with_it(network):
    network.run(*children(), *quiet("u"), *befriends("u", KIDS))
    theirs = [each for kid in KIDS[3:] for each in befriends(kid, ["u"], 0.5, removed=True)]
    network.run(*befriends("u", KIDS[:3], 0.5, removed=True), *theirs)
    assert not network.case("u")
    assert [network.held(name)["contacts"] for name in ("u", *KIDS)] == [0] * 7


def test_a_removal_that_crosses_its_connection_leaves_no_contact_at_either_end(network):
    network.run(*children(), *quiet("u"))
    theirs = [each for kid in KIDS for each in befriends(kid, ["u"], 0.2, removed=True)]
    network.run(*befriends("u", KIDS), *theirs)
    assert network.held("u")["contacts"] == sum(network.held(kid)["contacts"] for kid in KIDS)


def test_repeated_connections_and_one_with_oneself_add_nothing(network):
    network.run(*children(), *quiet("u"), *befriends("u", [KIDS[0], "u"] * 5), *befriends(KIDS[0], ["u"]))
    assert network.held("u")["contacts"] == 1


def test_answered_messages_make_contacts(network):
    network.run(*children(), *quiet("u"), *writes(KIDS, ["u"]))
    network.run(*writes(["u"], KIDS, day=0.2))
    assert network.case("u") and network.held(KIDS[0])["contacts"] == 1


def test_one_way_messages_say_nothing_of_either_side(network):
    network.run(*children(), *quiet("to", "from"), *writes(KIDS, ["to"]), *writes(["from"], KIDS))
    for user in ("to", "from"):
        assert not network.case(user) and network.held(user)["contacts"] == 0


def test_a_ring_of_fake_friends_gains_nothing_by_growing_and_flags_no_adult(network):
    fakes = [f"fake-{number}" for number in range(40)]
    network.run(
        *children(fakes),
        *(event("connection", one, to=other) for one, other in combinations(fakes[:15], 2)),
        *quiet("few", "many"),
        *quiet("adult", age=30),
        *befriends("few", fakes[:10]),
        *befriends("many", fakes),
        *befriends("adult", fakes),
    )
    assert network.added("many") == pytest.approx(network.added("few"), abs=0.2)
    assert network.added("many") <= 6 and not network.case("adult")


def test_a_teacher_or_parent_is_no_child(network):
    adults = [*quiet("teacher", age=35), event("profile", "parent"), *says("parent", 41)]
    network.run(*children(), *adults, *befriends("teacher", KIDS), *befriends("parent", KIDS[:3]))
    assert not {"teacher", "parent"} & {alert.user_id for alert in network.alerts}


def test_friends_of_the_declared_age_never_clear_a_posing_adult(network):
    peers = [f"peer-{number}" for number in range(8)]
    network.run(*(profile(name, 15) for name in ("u", *peers)), *says("u", 38, times=1))
    alone = network.held("u")["findings"][OLD]["score"]
    network.run(*(event("connection", one, 0.5, to=other) for one, other in combinations(["u", *peers], 2)))
    assert network.case("u", OLD) and network.held("u")["findings"][OLD]["score"] >= alone - 0.01


@pytest.mark.parametrize("introduced_first", [False, True])
def test_minors_who_do_not_know_each_other_are_evidence_of_posing(network, introduced_first):
    strangers, friends = (
        {f"{name}-{number}": age for number, age in enumerate([14, 15, 16, 17, 15, 16] * 2)} for name in "sf"
    )
    ours = [*befriends("seeker", strangers), *befriends("pupil", friends)]
    theirs = [event("connection", f"f-{number}", to=f"f-{number + 6}") for number in range(6)]
    network.run(*(profile(name, age) for name, age in {"seeker": 15, "pupil": 15, **strangers, **friends}.items()))
    for events in (theirs, ours) if introduced_first else (ours, theirs):
        network.run(*events)
    assert network.added("seeker", OLD) > 2 and network.added("pupil", OLD) < 0.1


def test_a_hub_keeps_a_bounded_sample_and_tells_only_them(network):
    fans = [f"fan-{number}" for number in range(1500)]
    network.run(profile("hub", 30), *befriends("hub", fans[:700]), *(befriends(fan, ["hub"])[0] for fan in fans[700:]))
    assert network.held("hub")["contacts"] == MAX_CONTACTS
    assert max(map(len, network.rows())) < 4000
    assert sum(user_key("hub") in row for row in network.rows()) == MAX_CONTACTS
    network.parcel_bytes = 0
    network.run(label("hub", 15, day=0.5))
    assert network.parcel_bytes < 100 * MAX_CONTACTS


def test_estimates_settle_in_a_group_that_disagrees(network):
    group = {f"g{number}": 12 + number % 6 for number in range(12)}
    ties = (event("connection", one, to=other) for one, other in combinations(group, 2))
    network.run(*(each for name, age in group.items() for each in says(name, age, times=1)), *ties, ticks=40)
    network.parcel_bytes = 0
    network.run()
    assert network.parcel_bytes == 0


def test_erasure_reaches_contacts_and_the_estimates_that_they_passed_on(network):
    network.run(*children(), *quiet("u", "v"), *befriends("u", [*KIDS, "v"]))
    assert network.case("u") and network.added("v") > 1
    network.run(*(event("erase", kid, 0.5) for kid in KIDS))
    assert not network.case("u") and network.added("v") < 0
    assert not any(user_key(kid) in row for kid in KIDS for row in network.rows())


def test_a_late_connection_does_not_bring_an_erased_user_back(network):
    network.run(*children(), *quiet("u"), event("erase", KIDS[0], 0.5))
    network.run(*befriends("u", KIDS[:1], day=0.1))
    assert network.held("u")["contacts"] == 0
    assert not any(KIDS[0].encode() in row for row in network.rows())


@pytest.mark.parametrize("network", [1], indirect=True)
def test_news_from_contacts_survives_a_restart(network):
    network.run(*children(), *quiet("u"), *befriends("u", KIDS), ticks=1)
    assert not network.case("u")
    network.start()
    network.run()
    assert network.case("u")
