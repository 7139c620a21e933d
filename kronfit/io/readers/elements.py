"""`ElementCollector`: assembles the nodes and edges that a structured format declares one by one."""

from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from kronfit.errors import KronfitError
from kronfit.io.edge_set import EdgeSet
from kronfit.io.node_ids import convert_integer_names, index_names

_INHERITED_DIRECTION = -1
_MISSING_ENDPOINT_MESSAGE = "An edge lacks a source or a target."


class ElementCollector:
    """Accepts nodes and edges in any order. `directed` is the direction of an edge that has none."""

    def __init__(self) -> None:
        self.directed: bool | None = None
        self.sides: dict[Hashable, Any] = {}  # The `bipartite` attribute of each node that has one.
        self._indices: dict[Hashable, int] = {}
        self._labels: dict[Hashable, str] = {}
        self._endpoints = array("i")
        self._directions = array("b")

    def add_node(self, node_id: Hashable | None, label: str | None = None) -> None:
        if node_id is None:
            raise KronfitError("A node has no id.")
        self._indices.setdefault(node_id, len(self._indices))
        if label:
            self._labels[node_id] = label

    def add_edge(
        self, source: Hashable | None, target: Hashable | None, directed: bool | None = None
    ) -> None:
        if source is None or target is None:
            raise KronfitError(_MISSING_ENDPOINT_MESSAGE)
        indices = self._indices
        self._endpoints.append(indices.setdefault(source, len(indices)))
        self._endpoints.append(indices.setdefault(target, len(indices)))
        self._directions.append(_INHERITED_DIRECTION if directed is None else directed)

    def add_edges(self, endpoint_ids: list[Hashable | None]) -> None:
        """Add edges without their own direction. `endpoint_ids` alternates between sources and targets."""
        if None in endpoint_ids:
            raise KronfitError(_MISSING_ENDPOINT_MESSAGE)
        indices = self._indices
        self._endpoints.extend([indices.setdefault(node_id, len(indices)) for node_id in endpoint_ids])
        self._directions.extend(array("b", [_INHERITED_DIRECTION]) * (len(endpoint_ids) // 2))

    def to_edge_set(self) -> EdgeSet:
        """Return the edges. The nodes have their labels if those are unique, and otherwise their ids."""
        pairs, ids = np.array(self._endpoints, np.int32).reshape(-1, 2), list(self._indices)
        ids = [ids[index] for index in index_names(pairs, ids)]
        has_unique_labels = len(set(self._labels.values())) == len(ids)
        labels = convert_integer_names(
            [self._labels[node_id] for node_id in ids] if has_unique_labels else ids
        )
        edges = EdgeSet(pairs, labels, self.directed, declares_nodes=True)
        edges.sides = list(map(self.sides.get, ids)) if self.sides else None
        directions = np.array(self._directions)
        if (directions != _INHERITED_DIRECTION).any():
            edges.apply_edge_directions(
                np.where(directions == _INHERITED_DIRECTION, bool(self.directed), directions > 0)
            )
        return edges
