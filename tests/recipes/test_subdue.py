import math
import re
from collections import Counter
from itertools import chain, islice, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.recipes.subdue import graphs
from agewatch.profiling.recipes.subdue.patterns import Edge, Pattern
from agewatch.profiling.recipes.subdue.search import discover, generations


def as_pattern(graph):
    edges = zip(*(column.tolist() for column in graph[1:5]), strict=True)
    return Pattern(tuple(graph.labels.tolist()), tuple(Edge(*edge) for edge in edges))


def edge_bag(edges, place):
    ends = [(place[edge.source], place[edge.target]) for edge in edges]
    return Counter(
        (*(pair if edge.directed else sorted(pair)), *edge[2:]) for pair, edge in zip(ends, edges, strict=True)
    )


def description_length(vertices, bag, labels):
    """The published formula, on a whole graph."""
    entries = Counter(edge[:2] for edge in bag.elements())
    rows = Counter(row for row, _ in entries).values()
    return (
        math.log2(vertices * labels**vertices * (max(rows, default=0) + 1) ** (vertices + 1))
        + sum(math.log2(math.comb(vertices, k)) for k in rows)
        + bag.total() * (1 + math.log2(labels))
        + (len(entries) + 1) * math.log2(max(entries.values(), default=1))
    )


@st.composite
def small_graphs(draw, most=9):
    labels = draw(st.lists(st.integers(0, 1), min_size=2, max_size=most))
    end = st.integers(0, len(labels) - 1)
    edges = draw(st.lists(st.tuples(end, end, st.integers(2, 3), st.booleans()), min_size=2, max_size=2 * most))
    return graphs.build(labels, *np.array(edges).T)


@pytest.mark.parametrize("measure", ["mdl", "size"])
@pytest.mark.parametrize("name", ["sample", "star", "overlap", "carbon"])
def test_gives_the_reference_programs_three_best(shared_data, name, measure):
    graph, names = graphs.parse((shared_data / "subdue" / f"{name}.g").read_text("utf-8"))
    report = (shared_data / "subdue" / f"{name}.{measure}.txt").read_text("utf-8")
    expected = re.findall(r"value = ([\d.]+), pos instances = (\d+).*\n.*\n((?: +\w .*\n)+)", report)
    for found, (value, instances, definition) in zip(discover(graph, measure=measure), expected, strict=True):
        wanted, its_names = graphs.parse(definition)
        renumbered = np.array([names.index(label) for label in its_names])
        wanted = wanted._replace(labels=renumbered[wanted.labels], edge_labels=renumbered[wanted.edge_labels])
        assert (round(found.value, 5), len(found.vertices)) == (float(value), int(instances))
        assert found.pattern.match(as_pattern(wanted))


def test_finds_a_planted_triangle():
    triangles = [(3 * i + a, 3 * i + (a + 1) % 3) for i in range(6) for a in range(3)]
    sources, targets = np.array([*triangles, (0, 4), (5, 9), (10, 17)]).T
    (best,) = discover(graphs.build([0, 1, 2] * 6, sources, targets, [3] * 18 + [4] * 3, True), best=1)
    assert best.pattern.match(Pattern((0, 1, 2), (Edge(0, 1, 3, True), Edge(1, 2, 3, True), Edge(2, 0, 3, True))))
    assert len(best.vertices) == 6


@settings(max_examples=60)
@given(small_graphs())
def test_instances_are_disjoint_copies_whose_value_is_that_of_really_contracting_them(graph):
    whole, size = as_pattern(graph), len(graph.labels)
    labels = len({*whole.labels, *(edge.label for edge in whole.edges)})
    for found in chain.from_iterable(islice(generations(graph), 4)):
        count, order = found.vertices.shape
        assert len(np.unique(found.vertices)) == found.vertices.size
        for vertices, edges in zip(found.vertices.tolist(), found.edges, strict=True):
            own = edge_bag([whole.edges[edge] for edge in edges], range(size))
            assert own == edge_bag(found.pattern.edges, vertices)
            assert tuple(graph.labels[vertices]) == found.pattern.labels
        place = np.arange(size) + size
        place[found.vertices] = np.arange(count)[:, None]
        rest = edge_bag([edge for i, edge in enumerate(whole.edges) if i not in found.edges], place)
        loose_ends = sum(end < size for edge in rest.elements() for end in edge[:2])
        contracted = description_length(size - count * (order - 1), rest, labels + 1) + loose_ends * math.log2(order)
        before = description_length(size, edge_bag(whole.edges, range(size)), labels)
        assert found.value == pytest.approx(before / (description_length(order, own, labels) + contracted))


@given(small_graphs(most=5), st.randoms(use_true_random=False), st.booleans())
def test_match_agrees_with_trying_every_order(graph, random, rewire):
    one = as_pattern(graph)
    place = random.sample(range(len(one.labels)), len(one.labels))
    edges = [edge._replace(source=place[edge.source], target=place[edge.target]) for edge in one.edges]
    if rewire:
        edges[0] = edges[0]._replace(target=random.choice(place))
    other = Pattern(tuple(one.labels[place.index(i)] for i in range(len(place))), tuple(edges))
    isomorphisms = [
        list(order)
        for order in permutations(range(len(place)))
        if tuple(other.labels[i] for i in order) == one.labels
        and edge_bag(one.edges, order) == edge_bag(other.edges, range(len(place)))
    ]
    assert one.match(other) in (isomorphisms or [None])


def test_support_and_limit_bound_the_search():
    path = graphs.build([0] * 12, range(11), range(1, 12), [1] * 11, True)
    assert [len(best.vertices) for best, *_ in generations(path, support=4)] == [12, 6, 4]
    assert len(list(generations(path, limit=1))) == 2


@pytest.mark.parametrize("text", ["", "v 1 a\nv 2 b"])
def test_a_graph_with_no_repeats_has_no_substructures(text):
    assert discover(graphs.parse(text)[0]) == []


@pytest.mark.parametrize("line", ["v 3 b", "e 1 2 x", "w 1", "e 1 one x"])
def test_a_malformed_graph_is_refused_by_line(line):
    with pytest.raises(AgewatchError, match="line 2"):
        graphs.parse(f"v 1 a\n{line}")
