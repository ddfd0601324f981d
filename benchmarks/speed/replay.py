"""The engine on files of events."""

from pathlib import Path

from benchmarks.speed.inputs import Inputs, Stream
from benchmarks.speed.timing import AGEWATCH, PEERS, Cost, show, show_rate, show_ratio, whole


def replay(inputs: Inputs) -> None:
    """replay --state on a stream of blog/train and blog/dev, whole process"""
    inputs.warm_up()
    stream, state = inputs.stream, inputs.new_path()
    ours = _scoring(inputs, stream, state)
    show_rate(f"agewatch --model --no-learn, {stream.events:,} events", ours, stream.events)
    learning = whole(*AGEWATCH, "replay", stream.path, "--state", inputs.new_path())
    show_rate("agewatch, learning", learning, stream.events)
    theirs = {name: whole(*PEERS, "file", name, inputs.peers, stream.path) for name in ("plain River", "fastText")}
    for name, cost in theirs.items():
        show_rate(name, cost, stream.events)
    show("explain", whole(*AGEWATCH, "explain", inputs.dev[0].user_id, "--state", state))
    show_ratio("replay against plain River", theirs["plain River"].cpu / ours.cpu, must=2, goal=8)
    show_ratio("replay against fastText", theirs["fastText"].cpu / ours.cpu)
    show_ratio("replay while learning against without", ours.cpu / learning.cpu, must=0.5, goal=0.8)


def scale(inputs: Inputs) -> None:
    """replay --model --no-learn --state where every post of a batch is from another user"""
    inputs.warm_up()
    spanish = [text for author in inputs.authors("pan15/es-train") for text in author.texts]
    chat = [" ".join(text.split()[:5]) for author in inputs.dev for text in author.texts]
    few, many = round(10_000 * inputs.share), round(1_000_000 * inputs.share)
    shapes = {
        "one post": inputs.posts(1, 1),
        f"{few:,} users, {many // 10:,} posts": inputs.posts(few, many // 10),
        "the same, chat lines": inputs.posts(few, many // 10, chat),
        f"the same, {len(spanish):,} Spanish tweets in turn": inputs.posts(few, many // 10, spanish, "es"),
        f"{few:,} users, {many:,} posts": inputs.posts(few, many),
        f"{many // 10:,} users, {many:,} posts": inputs.posts(many // 10, many),
        f"{many:,} users, {many:,} posts": inputs.posts(many, many),
    }
    costs = []
    for name, events in shapes.items():
        stream, state = inputs.spread(events), inputs.new_path()
        costs.append(_scoring(inputs, stream, state))
        show(name, f"{costs[-1]}, {sum(file.stat().st_size for file in state.rglob('*')) / 1e6:,.0f} MB on disk")
    for users, cost in zip(("the same", "ten times the", "a hundred times the"), costs[-3:], strict=True):
        show(f"ten times the posts from {users} users take", f"{cost.cpu / costs[1].cpu:.1f} times as long")


def _scoring(inputs: Inputs, stream: Stream, state: Path) -> Cost:
    return whole(*AGEWATCH, "replay", stream.path, "--model", inputs.model, "--no-learn", "--state", state)
