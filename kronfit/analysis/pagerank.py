"""PageRank, with uniform teleportation."""

import numpy as np

from kronfit.analysis.adjacency import Adjacency
from kronfit.graph import Floats

DAMPING_FACTOR = 0.85
TOLERANCE = 1e-7  # On the relative L1 norm of an update, which each iteration scales by at most 0.85.


def compute_pagerank_scores(adjacency: Adjacency) -> Floats:
    """Return scores proportional to PageRank, scaled so that a node without in-arcs has the score 1.

    The scores solve x = 1 + 0.85 P'x. A node without out-arcs teleports uniformly, which only scales x.
    """
    arc_weights = DAMPING_FACTOR / np.maximum(adjacency.degrees, 1)
    # Unless an arc leads to a node without out-arcs, this start has the sum of the solution.
    scores: Floats = np.where(adjacency.degrees > 0, 1 / (1 - DAMPING_FACTOR), 1)
    while True:
        updated: Floats = 1 + adjacency.multiply(arc_weights * scores, transposed=True)
        if np.abs(updated - scores).sum() <= TOLERANCE * updated.sum():
            return updated
        scores = updated
