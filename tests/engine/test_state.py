"""What is stored: counted once, resumed after a kill, explained, erased and expired."""

import json
import random
import stat
from contextlib import closing
from pathlib import Path
from shutil import copytree

import pytest
from click.testing import CliRunner

from agewatch.daemon import replay as replaying
from agewatch.daemon.cli import main
from agewatch.daemon.demo import network
from agewatch.daemon.messages import user_key
from agewatch.daemon.store import StateFolder
from agewatch.daemon.store_keys import USERS
from agewatch.daemon.users import intake
from agewatch.daemon.users.posts import WINDOW
from agewatch.profiling.errors import AgewatchError
from tests.engine.streams import Outcome, chatter, event, label, lines, post, profile, replay, says, stored_bytes

SAMPLES = Path(__file__).parent / "format-1"
STREAM = list(network.events(users=100))


def agewatch(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


def explain(user, state):
    return json.loads(agewatch("explain", user, "--state", state).stdout)


def test_an_id_counts_once_within_the_window(tmp_path):
    posts = chatter("u", WINDOW + 1)
    replay([*posts, posts[1], posts[-1]], state=tmp_path)
    assert explain("u", tmp_path)["posts"] == WINDOW + 1


def test_results_do_not_depend_on_batches_the_cache_duplicates_or_bad_lines(monkeypatch):
    alone = replay(STREAM).alerts
    rng, mixed = random.Random(0), []
    for line in lines(STREAM):
        mixed += [line, rng.choice([line, line[: rng.randrange(len(line))], line.replace(b'"2026-', b'"2926-')])]
    monkeypatch.setattr(intake, "BATCH", 37)
    outcome = replay(mixed, cache_mb=1)
    assert len(outcome.rejects) > 1000
    assert alone
    assert outcome.alerts == alone


def test_a_long_replay_ticks_daily_whatever_its_batches_and_finds_the_same_cases(monkeypatch):
    hourly = replay(STREAM)
    monkeypatch.setattr(replaying, "LONG_REPLAY", 200)
    daily = replay(STREAM)
    monkeypatch.setattr(intake, "BATCH", 37)
    assert replay(STREAM).alerts == daily.alerts
    assert len(daily.tallies) < len(hourly.tallies) / 5
    assert {(each.user_id, each.kind) for each in daily.alerts} == {(each.user_id, each.kind) for each in hourly.alerts}


def test_an_account_that_floods_is_scored_less_often():
    slow = [each for n in range(600) for each in chatter("u", 1, day=n / 100, first=n)]
    assert replay(slow).total("assessments") == 46
    assert replay(chatter("u", 600)).total("assessments") == 18


def test_files_are_merged_by_time():
    assert replay(STREAM[::2], STREAM[1::2], budget=1).story() == replay(STREAM, budget=1).story()


class Killed(BaseException):
    pass


def test_a_killed_replay_resumes_with_nothing_lost_or_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "BATCH", 100)
    monkeypatch.setattr(replaying, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(replaying, "COMMIT_SHARE", 10)
    outcome = Outcome()
    for kill_at in (700, 750, 1900):
        with monkeypatch.context() as patch:
            sound = lines(STREAM)

            def cut_short(_, sound=sound, kill_at=kill_at):
                yield from sound[:kill_at]
                raise Killed

            patch.setattr("tests.engine.streams.lines", cut_short)
            with pytest.raises(Killed):
                replay(STREAM, outcome=outcome, state=tmp_path, budget=2)
    replay(STREAM, outcome=outcome, state=tmp_path, budget=2)
    assert outcome.alerts == replay(STREAM, budget=2).alerts
    assert outcome.total("events") == len(STREAM)
    assert all(explain(each.user_id, tmp_path)["posts"] == each.posts for each in list(network.people(100))[::9])


def test_alerts_that_were_committed_but_not_printed_come_on_the_next_run(tmp_path):
    class Unwritable(list):
        def extend(self, alerts):
            raise Killed

    events = says("u", 12, times=1)
    with pytest.raises(Killed):
        replay(events, outcome=Outcome(alerts=Unwritable()), state=tmp_path)
    assert replay(events, state=tmp_path).alerts == replay(events).alerts


def test_a_file_is_resumed_by_its_content_even_without_ids(tmp_path):
    events = [each | {"id": None} for each in chatter("u", 9)]
    for given in (events[:4], events[:7], events[:7], events):
        replay(given, state=tmp_path)
    assert explain("u", tmp_path)["posts"] == 9


def test_erasure_leaves_the_id_in_no_file_and_old_events_do_not_return(tmp_path):
    user = "erase-me-7731"
    life = [
        profile(user, 15),
        *says(user, 12),
        *chatter(user, 10),
        label("x", 40),
        profile("x", 15),
        post("x", "hi", to=user),
    ]
    replay(life, state=tmp_path, learn=True)
    assert user.encode() in stored_bytes(tmp_path)
    outcome = replay([event("erase", user, 1)], state=tmp_path, learn=True)
    assert sorted(outcome.story()) == [(user, "withdrawn"), ("x", "withdrawn")]
    assert not replay(life[1:-3], state=tmp_path).alerts
    assert user.encode() not in stored_bytes(tmp_path)
    assert agewatch("explain", user, "--state", tmp_path).exit_code == 1
    replay(chatter(user, 1, day=2), state=tmp_path)
    assert explain(user, tmp_path)["posts"] == 1


def test_verdicts_given_long_after_an_export_expire_nobody(tmp_path):
    state, verdicts = tmp_path / "state", tmp_path / "verdicts.csv"
    replay([*says("reviewed", 12), *says("waiting", 12)], state=state)
    verdicts.write_text(
        "user_id,age,source\n" + "".join(f"{user},30,verified\n" for user in ("reviewed", "a", "b", "c"))
    )
    result = agewatch("replay", verdicts, "--state", state, "--no-learn")
    assert [json.loads(line)["user_id"] for line in result.stdout.splitlines()] == ["reviewed"], result.stderr
    assert explain("waiting", state)["posts"] == 2


def test_idle_users_expire(tmp_path):
    outcome = replay([*says("idle-user", 12), *chatter("other", 3, day=12)], state=tmp_path, idle_days=10)
    assert (outcome.alerts[-1].status, outcome.total("users_expired")) == ("withdrawn", 1)
    assert agewatch("explain", "idle-user", "--state", tmp_path).exit_code == 1


def test_the_daily_sweep_reaches_users_who_are_only_on_disk(tmp_path):
    def day(number, *events):
        return replay([*events, *chatter("other", 1, number)], state=tmp_path, case_days=999, idle_days=500)

    day(0, *says("child", 13), *chatter("quiet", 1), post("writer", "hi", to="friend"))
    assert user_key("friend") in stored_rows(tmp_path)
    day(100)
    assert user_key("friend") not in stored_rows(tmp_path)
    assert day(400).story()[-1:] == [("child", "withdrawn")]
    assert day(600).total("users_expired") == 3


def stored_rows(state):
    with closing(StateFolder.inspect(state)) as folder:
        return b"".join(row for _, row in folder.open(0).items(USERS))


def test_state_is_private_and_holds_no_text(tmp_path):
    replay([post("u", "tengo 12 años y un kumquat"), profile("u", 15, bio="kumquat")], state=tmp_path / "state")
    assert b"kumquat" not in stored_bytes(tmp_path) + stored_rows(tmp_path / "state")  # files may be compressed
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o700, 0o600}


def test_a_folder_has_one_writer_and_one_origin(tmp_path):
    with closing(StateFolder(tmp_path, shards=6, origin="a cluster")), pytest.raises(AgewatchError, match="another"):
        replay([], state=tmp_path)
    with pytest.raises(AgewatchError, match="holds the state of a cluster"):
        replay([], state=tmp_path)
    assert agewatch("explain", "u", "--state", tmp_path).exit_code == 3


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "state.json").write_text('{"format": 99}')
    with pytest.raises(AgewatchError, match="format 99, newer"):
        replay([], state=tmp_path)


def test_stored_state_of_format_1_opens_and_carries_on(tmp_path):
    state = copytree(SAMPLES / "state", tmp_path / "state")
    assert explain("child", state)["stated_ages"][0]["age"] == "12"
    outcome = replay([event("erase", "child", 2)], state=state, budget=1, learn=True)
    assert {("child", "withdrawn"), ("poser", "withdrawn")} <= set(outcome.story())


def test_the_command_names_bad_lines_and_prints_alerts():
    result = agewatch("replay", "-", "--budget", 0, input=b"\n".join(lines([b"{kumquat", *says("u", 12, times=1)])))
    assert json.loads(result.stdout)["kind"] == "under_minimum_age"
    assert ":1: bad_json" in result.stderr
    assert "kumquat" not in result.stderr
