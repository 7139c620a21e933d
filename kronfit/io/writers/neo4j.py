"""The writer of CSV files for `neo4j-admin database import full`."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from kronfit.io.metadata import GraphMetadata
from kronfit.io.writers.base import (
    DirectoryWriter,
    EdgeWriter,
    create_unique_names,
    get_attribute_values,
    get_side_indices,
    iterate_node_blocks,
    starts_with,
)
from kronfit.io.writers.integer_formatting import format_edges


@contextmanager
def _open_writer(directory: Path, name: str, metadata: GraphMetadata) -> Iterator[EdgeWriter]:
    """Write nodes.csv and relationships.csv. An undirected edge is one relationship."""
    with (directory / "relationships.csv").open("wb") as stream:
        stream.write(b":START_ID,:END_ID,:TYPE\n")
        yield EdgeWriter(partial(format_edges, separator=b",", line_end=b",EDGE\n"), stream.write)
    _write_nodes(directory / "nodes.csv", metadata)


def _write_nodes(path: Path, metadata: GraphMetadata) -> None:
    categories = metadata.node_attributes.categories if metadata.node_attributes else {}
    # In a header, a colon, parenthesis or brace is syntax.
    property_names = create_unique_names([re.sub(r"\W", "_", name) for name in categories], {"id", "name"})
    property_types = map(_get_property_type, categories.values())
    header = ["id:ID", *map("{}:{}".format, property_names, property_types, strict=True)]
    names = None if isinstance(metadata.labels, range) else metadata.labels
    node_labels = ("Node;Row", "Node;Column") if metadata.partition_sizes else ("Node",)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([*header, *([] if names is None else ["name:string"]), ":LABEL"])
        for nodes in iterate_node_blocks(metadata):
            if names is None and not categories and not metadata.partition_sizes:
                ids = np.arange(nodes.start, nodes.stop)[:, None]
                stream.write(format_edges(ids, line_end=b",Node\n").decode())
                continue
            columns: list[Any] = get_attribute_values(metadata, nodes)
            if names is not None:
                columns.append(names[nodes.start : nodes.stop])
            label_column = [node_labels[side] for side in get_side_indices(metadata, nodes)]
            fields = [map(_format_field, column) for column in columns]
            writer.writerows(zip(nodes, *fields, label_column, strict=True))


def _get_property_type(values: Sequence[Any]) -> str:
    is_long = all(
        isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63
        for value in values
    )
    return "long" if is_long else "string"


def _format_field(value: Any) -> str:
    """Return `value` on one line: by default the importer rejects a line break in a field."""
    return " ".join(str(value).splitlines())


def _is_export(directory: Path, name: str) -> bool:
    has_nodes = starts_with(directory / "nodes.csv", rb"id:ID,.*:LABEL\n0,.*Node")
    return has_nodes and starts_with(
        directory / "relationships.csv", rb":START_ID,:END_ID,:TYPE\n(\d+,\d+,EDGE\n|\Z)"
    )


NEO4J_WRITER = DirectoryWriter(_open_writer, lambda name: ["nodes.csv", "relationships.csv"], _is_export)
