"""Writing: round trips, other tools' readers, the choice of format, and streaming."""

import bz2
import gzip
import io
import lzma
from compression import zstd

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
import scipy.io
from io_support import read_content

from kronfit import Graph, KronfitError
from kronfit.io import format_edges, read_graph, to_scipy, write_graph
from kronfit.io.metadata import GraphMetadata
from kronfit.io.streaming import can_stream, get_part_path, open_edge_writer, validate_part_format

GRAPHS = {
    "isolated nodes": Graph([(5, 1), (1, 2), (2, 2)], 12, True),
    "undirected": Graph([(5, 1), (1, 2), (2, 2)], 12, False),
    "reciprocal": Graph([(0, 1), (1, 0)], 2, True),
    "no edges": Graph([], 3, True),
    "first edge resembles counts": Graph.unchecked(
        np.array([(3, 4), (0, 1), (1, 2), (0, 2), (0, 3)]), 5, False
    ),
    "large ids": Graph([(0, 2**31 - 2), (10**8, 7)], 2**31 - 1, True),
}
LARGE_GRAPH = Graph(np.random.default_rng(0).integers(5000, size=(150_000, 2)), 5000, True)


@pytest.mark.parametrize(
    "suffix", ["txt", "v2", "MTX", "graphml", "parquet", "txt.gz", "mtx.xz", "parquet.zst"]
)
def test_round_trip_preserves_direction_and_isolated_nodes(suffix, tmp_path):
    for name, graph in GRAPHS.items():
        if (name, suffix) != ("large ids", "graphml"):
            write_graph(graph, tmp_path / f"g.{suffix}")
            assert read_graph(tmp_path / f"g.{suffix}") == graph, name


@pytest.mark.parametrize("format", ["edgelist", "plain", "csv", "tsv", "mtx", "parquet", "npy"])
def test_round_trip_of_several_blocks_through_a_stream(format):
    write_graph(LARGE_GRAPH, stream := io.BytesIO(), format)
    assert read_content(stream.getvalue()) == LARGE_GRAPH


def test_csv_of_release_0_1_keeps_its_declarations():
    text = "source,target,# Direction: directed Nodes: 12 Edges: 3\n1,2,\n2,2,\n5,1,\n"
    assert read_content(text) == GRAPHS["isolated nodes"]


def test_other_tools_read_the_files(tmp_path):
    graph = Graph([(1, 0), (1, 2)], 4, False, labels=["<a>", "b&", "c\0", "d"])
    for suffix in ("txt", "el", "csv", "tsv", "mtx", "graphml", "parquet", "npy", "bin"):
        write_graph(graph, tmp_path / f"g.{suffix}")
    expected_edges = graph.edges.tolist()
    for frame in (
        pd.read_csv(tmp_path / "g.csv"),
        pd.read_csv(tmp_path / "g.tsv", sep="\t"),
        pd.read_parquet(tmp_path / "g.parquet"),
    ):
        assert (list(frame), frame.to_numpy().tolist()) == (["source", "target"], expected_edges)
    assert (
        list(map(list, igraph.Graph.Read_Edgelist(str(tmp_path / "g.el")).get_edgelist())) == expected_edges
    )
    assert np.loadtxt(tmp_path / "g.txt").tolist() == np.load(tmp_path / "g.npy").tolist() == expected_edges
    assert np.fromfile(tmp_path / "g.bin", "<i8").reshape(-1, 2).tolist() == expected_edges
    assert (scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False) != to_scipy(graph)).nnz == 0
    assert nx.read_graphml(tmp_path / "g.graphml").nodes["0"]["label"] == "<a>"


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd), ("ZST", zstd)]
)
def test_suffixes_select_format_and_compression(suffix, codec, tmp_path):
    write_graph(GRAPHS["reciprocal"], tmp_path / f"g.csv.{suffix}")
    assert codec.decompress((tmp_path / f"g.csv.{suffix}").read_bytes()) == b"source,target\n0,1\n1,0\n"


@pytest.mark.parametrize(
    "suffix",
    [
        "pt",
        "gml",
        "dot",
        "json",
        "xlsx",
        "h5",
        "pkl",
        "png",
        "xml",
        "zip",
        "tar.gz",
        "csv.lz4",
        "gz.gz",
        "mat.gz",
    ],
)
def test_suffix_of_another_format_is_rejected(suffix, tmp_path):
    with pytest.raises(KronfitError, match="Cannot write"):
        write_graph(GRAPHS["reciprocal"], tmp_path / f"g.{suffix}")
    assert not list(tmp_path.iterdir())


def test_format_edges_agrees_with_python():
    ids = [10**power + step for power in range(19) for step in (-1, 0)] + [2**63 - 1, 5]
    ids += np.random.default_rng(0).integers(10 ** np.arange(1, 19).repeat(1000)).tolist()
    edges = np.reshape(ids, (-1, 2))
    assert format_edges(edges).decode() == "".join(
        f"{source}\t{target}\n" for source, target in edges.tolist()
    )
    assert format_edges(np.array([[0, 10, 2]]), b",") == b"0,10,2\n"
    assert format_edges(edges, b",", b",EDGES\n") == format_edges(edges, b",").replace(b"\n", b",EDGES\n")
    with pytest.raises(KronfitError, match="1 to 7 bytes"):
        format_edges(edges, line_end=b"12345678")


@pytest.mark.parametrize("suffix", ["txt.zst", "csv", "npy", "parquet", "graphml"])
def test_blocks_are_streamed_without_edge_count(suffix, tmp_path):
    with open_edge_writer(tmp_path / f"g.{suffix}", GraphMetadata(5000, True)) as writer:
        for block in np.split(LARGE_GRAPH.edges[:30_000], [0, 10, 10]):
            writer.write(writer.encode(block))
    expected_edges = LARGE_GRAPH.edges[:30_000]
    graph = read_graph(tmp_path / f"g.{suffix}", directed=True)
    assert np.array_equal(np.asarray(graph.labels)[graph.edges], expected_edges)


@pytest.mark.parametrize("name", ["g.mtx", "g.npy.gz"])
def test_format_with_edge_count_in_header_is_not_streamed(name, tmp_path):
    assert not can_stream(tmp_path / name)
    with (
        pytest.raises(KronfitError, match="streamed"),
        open_edge_writer(tmp_path / name, GraphMetadata(5, True)),
    ):
        pass
    with pytest.raises(KronfitError):
        validate_part_format(tmp_path / name)


def test_parquet_parts_load_as_one_dataset(tmp_path):
    for index, block in enumerate(np.split(LARGE_GRAPH.edges, [100, 100])):
        with open_edge_writer(
            get_part_path(tmp_path / "g.parquet", index, 3), GraphMetadata(5000, True)
        ) as writer:
            writer.write(writer.encode(block))
    assert np.array_equal(pyarrow.parquet.read_table(tmp_path).to_pandas(), LARGE_GRAPH.edges)
