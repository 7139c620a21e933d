import numpy as np
import pytest

import kronfit
from kronfit.analysis.adjacency import build_adjacency, build_degree_ordered_adjacency
from kronfit.models.mag.group_attributes import multiply_normalized


@pytest.mark.parametrize("width", [1, 8, 13])
@pytest.mark.parametrize("power", [1, 3])
def test_normalized_product_matches_dense_matrix_power(width, power):
    graph, rng = kronfit.generators.erdos_renyi(60, edges=70, seed=1), np.random.default_rng(1)
    adjacency = build_adjacency(build_degree_ordered_adjacency(graph), graph.num_nodes, directed=False)
    scale, vectors = rng.random((60, 1), np.float32), rng.standard_normal((60, width))
    expected = np.linalg.matrix_power(scale * adjacency.to_csr().toarray() * scale.T, power) @ vectors
    assert multiply_normalized(adjacency, scale, vectors, power) == pytest.approx(expected, abs=1e-5)
