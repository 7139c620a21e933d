"""The reader of node-link JSON, as networkx, D3, graphology and vis.js write it."""

from collections.abc import Hashable
from typing import Any

from pydantic_core import from_json

from kronfit.errors import KronfitError
from kronfit.io.edge_set import EdgeSet
from kronfit.io.input_stream import (
    MAX_NESTING_DEPTH,
    InputStream,
    convert_library_errors,
    validate_nesting_depth,
)
from kronfit.io.options import ReadOptions
from kronfit.io.readers.elements import ElementCollector


def read_node_link(stream: InputStream, options: ReadOptions) -> EdgeSet:
    document = _parse_json(stream.read())
    if (
        isinstance(document, dict)
        and isinstance(document.get("graph"), dict)
        and "edges" in document["graph"]
    ):
        document = document["graph"]  # The JSON Graph Format.
    if isinstance(document, dict) and document.keys() >= {"model", "converged"}:
        raise KronfitError("This is a saved result of a fit, not a graph.")
    if isinstance(document, list):
        document = {"edges": document}
    links = document.get("links", document.get("edges")) if isinstance(document, dict) else None
    nodes = document.get("nodes", []) if links is not None else None
    if isinstance(nodes, dict):
        nodes = list(nodes)
    if not (
        isinstance(links, list) and isinstance(nodes, list) and all(isinstance(link, dict) for link in links)
    ):
        raise KronfitError(
            "This JSON is not in node-link format: an object with a list 'nodes', and a list 'edges' or "
            "'links' of objects with a 'source' and a 'target'."
        )
    endpoint_ids: list[Any] = [None] * (2 * len(links))
    endpoint_ids[::2] = [link["source"] if "source" in link else link.get("from") for link in links]
    endpoint_ids[1::2] = [link["target"] if "target" in link else link.get("to") for link in links]
    links.clear()  # They take most of the memory.
    if not {dict, list}.isdisjoint(map(type, endpoint_ids)):
        endpoint_ids = list(map(_get_node_id, endpoint_ids))
    node_ids = [_get_node_id(node) for node in nodes]
    endpoints = set(endpoint_ids) - {None}
    keys: list[Hashable | None] = node_ids
    if nodes and (None in node_ids or not endpoints.issubset(node_ids)):
        # In D3's older convention, an endpoint is an index into the list of nodes.
        keys = list(range(len(nodes)))
        if not endpoints.issubset(keys):
            unknown_id = str(min(endpoints.difference(node_ids) or endpoints, key=str))
            raise KronfitError(f"An edge refers to {unknown_id[:40]!r}, which is not in the list of nodes.")

    collector = ElementCollector()
    collector.directed = _get_direction(document)
    for key, node_id, node in zip(keys, node_ids, nodes, strict=True):
        collector.add_node(key, None if keys is node_ids or node_id is None else str(node_id))
        if isinstance(node, dict) and "bipartite" in node:
            collector.sides[key] = node["bipartite"]
    collector.add_edges(endpoint_ids)
    return collector.to_edge_set()


def _parse_json(data: bytes) -> Any:
    with convert_library_errors("This is not valid JSON"):
        try:
            return from_json(data.decode(errors="backslashreplace"))
        except ValueError as error:
            if str(error).startswith("recursion limit"):  # The parser's limit is `MAX_NESTING_DEPTH` too.
                validate_nesting_depth(MAX_NESTING_DEPTH + 1)
            raise


def _get_node_id(node: Any) -> Hashable | None:
    """Return the id of a node object, or the value itself. A list, which was a tuple, becomes one again."""
    if isinstance(node, dict):
        return _get_node_id(next((node[key] for key in ("id", "key", "name") if key in node), None))
    return tuple(map(_get_node_id, node)) if isinstance(node, list) else node


def _get_direction(document: dict[str, Any]) -> bool | None:
    if isinstance(document.get("directed"), int):
        return bool(document["directed"])
    graph_type = document["options"].get("type") if isinstance(document.get("options"), dict) else None
    return graph_type == "directed" if graph_type in ("directed", "undirected") else None
