"""Birth dates and statements that too many accounts share."""

from tests.engine.streams import chatter, event, post, replay

JOKE = "I'm 12 btw"


def born(count, date, day=0.0):
    return [event("profile", f"{date}-{n}", day, birth_date=date) for n in range(count)]


def still_open(outcome):
    latest = {alert.user_id: alert.status for alert in outcome.alerts}
    return {user for user, status in latest.items() if status != "withdrawn"}


def test_a_default_birth_date_is_no_declaration(caplog):
    outcome = replay([*born(3, "2014-05-06"), *born(100, "2015-01-01"), *chatter("other", 3, day=1)])
    assert still_open(outcome) == {f"2014-05-06-{n}" for n in range(3)}
    assert "share one birth date" in caplog.text


def test_a_network_that_knows_only_the_year_keeps_its_declarations():
    events = [each for n in range(40) for each in (born(40, f"{year}-01-01")[n] for year in (2013, 2014, 2015))]
    assert len(still_open(replay(events))) == 120


def test_a_joke_that_many_repeat_opens_few_cases_and_hides_no_child():
    jokes = [post(f"j{n}", JOKE, n / 1000) for n in range(300)]
    outcome = replay([*jokes, post("child", "hi all, i am 12 years old and i like cats", 0.4)], budget=24)
    opened = {alert.user_id for alert in outcome.alerts}
    assert "child" in opened
    assert len(opened) < 5


def test_one_account_cannot_make_a_wording_common():
    flood = [post("one", f"{JOKE}. {n}", n / 1000) for n in range(100)]
    assert "child" in still_open(replay([*flood, post("child", JOKE, 0.2)]))


def test_the_plainest_wording_counts_until_it_surges_above_its_usual_rate():
    steady = [post(f"c{n}", "im 12", n / 25) for n in range(150)]
    surge = [post(f"j{n}", "im 12", 9 + n / 1000) for n in range(400)]
    opened = {alert.user_id for alert in replay([*steady, *surge]).alerts}
    assert {f"c{n}" for n in range(150)} <= opened
    assert "j399" not in opened


def in_own_words(days):
    """Ten adults a day, none of whom shares a sentence."""
    words = ["cats", "dogs", "trains", "books", "films", "maps", "tea", "rain", "chess", "jazz"]
    return [
        post(f"a{day}-{word}", f"i am {25 + day} years old and i like {word}", day + n / 10)
        for day in range(days)
        for n, word in enumerate(words)
    ]


def test_a_running_joke_counts_for_little_however_long_it_runs_and_hides_no_child():
    jokes = [post(f"j{n}", JOKE, 14 + n / 5) for n in range(150)]  # too few a day to be a surge
    child = post("child", "hi all, i am 12 years old and i like cats", 30)
    outcome = replay(sorted([*in_own_words(44), *jokes, child], key=lambda each: each["time"]))
    assert len({alert.user_id for alert in outcome.alerts}) < 40
    assert still_open(outcome) == {"child"}


def test_a_sentence_is_no_running_joke_where_too_few_use_their_own_words():
    assert len(still_open(replay([post(f"c{n}", JOKE, n / 5) for n in range(60)]))) == 60
