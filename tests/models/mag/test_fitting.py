import networkx as nx
import numpy as np
import pandas as pd
import pytest
from frequencies import compute_degree_distance
from scipy import optimize
from support import get_shared_path

import kronfit
from kronfit import Graph, KronfitError
from kronfit.generators import barabasi_albert, chung_lu, erdos_renyi, mag, random_attributes
from kronfit.models.mag.degree_attributes import DegreeModel
from kronfit.models.mag.hubs import compute_degree_table

AFFINITIES = [
    np.array([[1, 0.2], [0.3, 0.8]]),
    np.array([[0.2, 1], [0.9, 0.1]]),
    np.array([[1, 0.6], [0.5, 0.2]]),
    np.array([[1, 0.1, 0.2], [0.3, 0.7, 0.1], [0, 0.2, 0.9]]),
]
SHARES = [0.5, 0.4, 0.3, [0.3, 0.3, 0.4]]
TABLE = "id,club\na,x\nb,x\nc,y\nd,y\n"
DIAMOND = nx.Graph(["ab", "bc", "cd", "da", "ac"])


def fit_mag(graph, **options):
    return kronfit.fit(graph, model="mag", **{"seed": 1} | options)


def get_diagnostic_codes(result):
    return {diagnostic.code for diagnostic in result.diagnostics}


@pytest.mark.parametrize(("directed", "self_loops", "factor"), [(True, False, 0.3), (False, True, 1)])
def test_fit_recovers_planted_affinities_from_given_attributes(directed, self_loops, factor):
    affinities = [matrix if directed else np.maximum(matrix, matrix.T) for matrix in AFFINITIES]
    attributes = random_attributes(SHARES, 3000, seed=1)
    attributes[:1000, 1] = attributes[:1000, 0]  # Correlated, so that no attribute can be fitted alone.
    graph = mag(affinities, attributes, directed, self_loops, seed=1, factor=factor)
    result = fit_mag(graph, attributes=attributes, self_loops=self_loops)
    for fitted, planted in zip(result.affinities, affinities, strict=True):
        assert fitted == pytest.approx(planted, abs=0.02)
    assert result.factor == pytest.approx(factor, rel=0.03)
    assert [attribute.kind for attribute in result.attributes] == [
        "homophily",
        "heterophily",
        "core-periphery",
        "homophily",
    ]
    assert result.converged
    assert result.generate(1).num_edges == pytest.approx(graph.num_edges, rel=0.01)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("self_loops", [True, False])
def test_expected_arc_counts_equal_observed_counts(directed, self_loops):
    graph = erdos_renyi(60, 0.1, directed=directed, self_loops=self_loops, seed=1)
    attributes = random_attributes(SHARES, 60, seed=2)
    result = fit_mag(graph, attributes=attributes, self_loops=self_loops, match_edges=False)
    cells = [
        matrix[np.ix_(column, column)] for matrix, column in zip(result.affinities, attributes.T, strict=True)
    ]
    probabilities = result.factor * np.prod(cells, axis=0) * (1 - np.eye(60) * (not self_loops))
    for column in attributes.T:
        membership = np.eye(column.max() + 1)[column]
        observed = membership.T @ kronfit.io.to_scipy(graph).toarray() @ membership
        assert membership.T @ probabilities @ membership == pytest.approx(observed, rel=1e-4)


def test_all_table_representations_give_same_fit(tmp_path):
    (tmp_path / "table.csv").write_bytes(b'\xef\xbb\xbfid;club\r\n\r\n"d"; y\r\nb;x\r\nc;y\r\na;x \r\n;\r\n')
    clubs = {"d": "y", "a": "x", "b": "x", "c": "y"}
    tables = [
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " "),
        TABLE.encode(),
        tmp_path / "table.csv",
        {"club": clubs},
        {"club": list("xxyy")},
        pd.DataFrame({"club": clubs}),
        pd.DataFrame({"node": list(clubs), "club": list(clubs.values())}),
    ]
    expected = fit_mag(DIAMOND, attributes=TABLE)
    assert expected.affinities[0].tolist() == [[1, pytest.approx(0.75)], [pytest.approx(0.75), 1]]
    for table in tables:
        assert fit_mag(DIAMOND, attributes=table).model_copy(update={"seconds": expected.seconds}) == expected


def test_string_is_not_read_as_path(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    with pytest.raises(KronfitError, match=r"pathlib\.Path"):
        fit_mag(DIAMOND, attributes=str(tmp_path / "table.csv"))


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"attributes": TABLE[:-4]}, "no row for 1 of the nodes, such as 'd'"),
        ({"attributes": TABLE + "a,y\n"}, "more than one row for node 'a'"),
        ({"attributes": TABLE + "e\n"}, "1 fields"),
        ({"attributes": TABLE.replace("y", "x")}, "that vary"),
        ({"attributes": [0, 1]}, "2 rows"),
        ({"attributes": 3}, "a table"),
        ({"attributes": TABLE, "num_attributes": 2}, "`num_attributes`"),
        ({"levels": 3}, "`levels` does not apply"),
    ],
)
def test_fit_rejects_invalid_options(options, expected_message):
    with pytest.raises(KronfitError, match=expected_message):
        fit_mag(DIAMOND, **options)


@pytest.mark.parametrize("directed", [True, False])
def test_degree_loss_gradient_matches_finite_differences(directed):
    degrees = compute_degree_table(Graph(barabasi_albert(300, 2, 1).edges, 300, directed))
    model = DegreeModel(degrees, int(0.8 * degrees[:, 0].sum()), directed, 300)
    model.log_odds_ratios[:2] = 0.3, -0.5
    model.set_group_affinities(np.array([0.2, 1.8]), np.array([0.5, 0.5]))
    point = np.array([-1.01, 0.2, -2, -1.5, -1.5, 0.5, -0.9, -0.9])
    expected = optimize.approx_fprime(point, lambda parameters: model.compute_loss(parameters)[0], 1e-7)
    if not directed:  # The out- and in-factors of an attribute are tied.
        expected[[3, 4]], expected[[6, 7]] = expected[[3, 4]].mean(), expected[[6, 7]].mean()
    assert model.compute_loss(point)[1] == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("affinity", "kind"),
    [
        ([[1, 0.1], [0.1, 1]], "homophily"),
        ([[0.1, 1], [1, 0.1]], "heterophily"),
        ([[1, 0.3], [0.3, 0.1]], "core-periphery"),
    ],
)
def test_fit_infers_and_classifies_planted_attribute(affinity, kind):
    planted = random_attributes([0.5], 2000, seed=1)
    result = fit_mag(mag(affinity, planted, False, seed=1, factor=0.02))
    assert [attribute.kind for attribute in result.attributes] == [kind]
    assert abs(np.corrcoef(planted[:, 0], result.node_attributes[:, 0])[0, 1]) > 0.9
    assert np.sort(result.affinities[0], None) == pytest.approx(np.sort(affinity, None), abs=0.06)


def test_fit_separates_planted_group_attributes():
    planted = random_attributes([0.5] * 3, 2000, seed=1)
    result = fit_mag(mag([[[1, 0.15], [0.15, 1]]] * 3, planted, False, seed=1, factor=0.06))
    agreement = np.abs(np.corrcoef(planted.T, result.node_attributes.T)[:3, 3:])
    assert agreement.shape == (3, 3)
    assert agreement.max(axis=1).min() > 0.9


def test_erdos_renyi_graph_gives_one_uniform_attribute():
    result = fit_mag(erdos_renyi(2000, 0.004, seed=1))
    assert len(result.attributes) == 1
    assert "uniform_affinities" in get_diagnostic_codes(result)
    assert "insignificant_attributes" in get_diagnostic_codes(
        fit_mag(erdos_renyi(2000, 0.004, seed=1), num_attributes=3)
    )


def test_new_attributes_reproduce_real_degrees():
    graph = kronfit.read_graph(get_shared_path("graphs/as20graph.txt.gz")).without_loops()
    for seed in range(4):
        result = kronfit.fit(graph, model="mag", seed=seed)
        assert result.num_parameters < 100
        assert result.generate(1).num_edges == pytest.approx(graph.num_edges, rel=0.04)
        assert compute_degree_distance(graph, result.generate(1)) < 0.1
    assert compute_degree_distance(graph, erdos_renyi(graph.num_nodes, edges=graph.num_edges, seed=1)) > 0.3


@pytest.mark.parametrize("attributes", [None, {"side": np.arange(300) % 3}])
def test_loaded_result_generates_at_any_size(tmp_path, attributes):
    graph = barabasi_albert(300, 3, 1)
    result = fit_mag(graph, attributes=attributes)
    result.save(tmp_path / "fit.json")
    loaded = kronfit.load(tmp_path / "fit.json")
    assert loaded == result
    assert "node_attributes" not in result.to_dict()
    for fresh_attributes in True, False:
        same_size = loaded.generate(2, like_input=True, fresh_attributes=fresh_attributes)
        assert same_size == result.generate(2, like_input=True, fresh_attributes=fresh_attributes)
        assert (same_size.num_nodes, same_size.num_edges) == (300, graph.num_edges)
        larger = loaded.generate(2, scale=20, keep_mean_degree=True, fresh_attributes=fresh_attributes)
        assert larger.num_edges == pytest.approx(20 * graph.num_edges, rel=0.03)


def test_max_sweeps_reproduces_fit_that_stopped_early():
    graph = barabasi_albert(300, 3, 1)
    stopped = fit_mag(graph, max_seconds=1e-9)
    assert not stopped.converged
    assert "stopped_early" in get_diagnostic_codes(stopped)
    assert fit_mag(graph, max_sweeps=stopped.sweeps).factor == stopped.factor != fit_mag(graph).factor


@pytest.mark.parametrize(
    "graph",
    [nx.path_graph(2), nx.star_graph(9), nx.path_graph(9), nx.complete_graph(6), nx.DiGraph([(0, 1)])],
)
@pytest.mark.parametrize("num_attributes", [None, 16])
def test_degenerate_graphs_give_finite_fits(graph, num_attributes):
    result = fit_mag(graph, num_attributes=num_attributes)
    assert result.expected_edges == pytest.approx(graph.number_of_edges(), rel=0.01)
    assert result.generate(1).num_nodes == result.num_slots
    assert result.generate(1, like_input=True).num_edges == graph.number_of_edges()


def test_fit_rejects_bipartite_graph():
    with pytest.raises(KronfitError, match="bipartite"):
        fit_mag(erdos_renyi(20, 0.5, seed=1, partition_sizes=(8, 12)))


@pytest.fixture(scope="module")
def truncated_graph():
    """A heavy-tailed graph without its isolated nodes, which were about a third of all."""
    weights = np.random.default_rng(1).lognormal(0, 1.5, 6000)
    nodes, edges = np.unique(chung_lu(weights, seed=1).edges, return_inverse=True)
    return Graph(edges, len(nodes), False)


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({}, 1),
        ({"like_input": True}, 1),
        ({"scale": 10, "keep_mean_degree": True}, 10),
        ({"scale": 0.5, "keep_mean_degree": True}, 0.5),
    ],
)
def test_size_options_hold_for_non_isolated_nodes(truncated_graph, options, scale):
    result = fit_mag(truncated_graph)
    assert result.num_slots > 1.25 * truncated_graph.num_nodes
    synthetic = result.generate(1, **options)
    assert np.count_nonzero(synthetic.degrees()) == pytest.approx(scale * truncated_graph.num_nodes, rel=0.04)
    assert synthetic.num_edges == pytest.approx(scale * truncated_graph.num_edges, rel=0.04)
    assert synthetic == result.shareable().generate(1, **options)


def test_like_input_has_same_edges_in_memory_and_in_blocks(truncated_graph):
    draw = fit_mag(truncated_graph).plan(1, like_input=True)
    assert Graph(np.concatenate(list(draw.blocks())), truncated_graph.num_nodes, False) == draw.graph()
    assert draw.graph().num_edges == truncated_graph.num_edges


@pytest.mark.parametrize("fraction", [0, 0.009, 0.013, 0.1, 1])
def test_degree_fit_is_insensitive_to_isolated_nodes(truncated_graph, fraction):
    node_count = round(truncated_graph.num_nodes * (1 + fraction))
    loops = np.repeat(np.arange(truncated_graph.num_nodes, node_count), 2).reshape(-1, 2)
    result = fit_mag(Graph(np.concatenate([truncated_graph.edges, loops]), node_count, False))
    assert compute_degree_distance(truncated_graph, result.generate(1)) < 0.05


def test_input_attributes_give_input_edge_count(truncated_graph):
    synthetic = fit_mag(truncated_graph).generate(1, fresh_attributes=False)
    assert synthetic.num_nodes == truncated_graph.num_nodes
    assert synthetic.num_edges == pytest.approx(truncated_graph.num_edges, rel=0.04)


def test_scaled_real_graph_keeps_mean_degree_of_non_isolated_nodes():
    graph, measurements = kronfit.read_graph(get_shared_path("graphs/wiki-Vote.txt.gz")), []
    for seed in range(5):  # The standard deviation between fits is 1%.
        degrees = fit_mag(graph, seed=seed).generate(1, scale=10, keep_mean_degree=True).degrees()
        measurements.append((np.count_nonzero(degrees), degrees[degrees > 0].mean()))
    assert np.mean(measurements, axis=0) == pytest.approx((71_150, 29.1), rel=0.04)
