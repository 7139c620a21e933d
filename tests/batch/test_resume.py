"""Reruns: which outputs are reused, and that no existing file is lost."""

import json
import shutil
from dataclasses import replace

import networkx as nx
import pytest
from support import ROOT

from kronfit import KronfitError, fit_batch
from kronfit.batch import load_batch
from kronfit.models.registry import get_models

FORMAT_1_NAME = "florentine-families.txt"


@pytest.fixture
def set_algorithm_version(monkeypatch):
    def set_version(version):
        spec = replace(get_models()["kronecker"], algorithm_version=version)
        monkeypatch.setitem(get_models(), "kronecker", spec)

    return set_version


@pytest.fixture
def format_1_directories(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/batch-1", tmp_path, dirs_exist_ok=True)
    return tmp_path / "graphs", tmp_path / "out"


def edit_records(directory, edit):
    path = directory / "batch.jsonl"
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    for entry in entries:
        if "key" in entry:
            edit(entry)
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))


def test_rerun_fits_only_changed_graphs(write_graphs):
    directory = write_graphs(4)  # It is the output directory too.

    def count_skipped(**options):
        batch = fit_batch(directory, directory, **{"threads": 1, "method": "moments"} | options)
        assert (len(batch.rows), batch.errors) == (4, {})
        return batch.skipped

    assert (count_skipped(), count_skipped(), count_skipped(size=2, threads=2)) == (0, 4, 4)
    shutil.copy(directory / "g1.txt", directory / "g0.txt")
    (directory / "g1.txt.json").write_text("{")
    with (directory / "batch.jsonl").open("a") as journal:
        journal.write('{"key": "truncat')
    assert (count_skipped(), count_skipped()) == (2, 4)
    for options in ({"match_edges": False}, {}, {"seed": 1}, {"draws": 1}, {"draws": 1, "scale": 2}):
        assert count_skipped(**options) == 0


@pytest.mark.parametrize(
    ("edit_options", "options", "expected_skipped"),
    [
        pytest.param(lambda stored: stored.pop("match_edges"), {}, 1, id="added option at its default"),
        pytest.param(lambda stored: stored.pop("match_edges"), {"match_edges": False}, 0, id="added and set"),
        pytest.param(lambda stored: stored.update(match_edges=False), {}, 0, id="changed default"),
        pytest.param(lambda stored: stored.update(removed=1), {}, 0, id="removed option"),
    ],
)
def test_key_compares_resolved_options(tmp_path, edit_options, options, expected_skipped):
    graphs = [nx.karate_club_graph()]
    fit_batch(graphs, tmp_path, method="moments")
    edit_records(tmp_path, lambda record: edit_options(record["key"]["options"]))
    assert fit_batch(graphs, tmp_path, method="moments", **options).skipped == expected_skipped


@pytest.mark.parametrize(("stored_node_count", "expected_skipped"), [(30, 1), (2, 0)])
def test_graph_misread_by_other_release_is_refitted(
    write_graphs, tmp_path, stored_node_count, expected_skipped
):
    directory, out = write_graphs(1), tmp_path / "out"
    fit_batch(directory, out, method="moments")
    edit_records(
        out, lambda record: record.update(release="0", row=record["row"] | {"num_nodes": stored_node_count})
    )
    assert fit_batch(directory, out, method="moments").skipped == expected_skipped


def test_new_algorithm_version_refits_and_preserves_outputs(tmp_path, set_algorithm_version):
    graphs = [nx.karate_club_graph()]
    fit_batch(graphs, tmp_path, method="moments")
    assert fit_batch(graphs, tmp_path, method="moments", seed=1).superseded_directory is None
    content = (tmp_path / "graph-0.json").read_bytes()
    set_algorithm_version(99)
    batch = fit_batch(graphs, tmp_path, method="moments")
    assert (batch.skipped, batch.results["graph-0"].algorithm_version) == (0, 99)
    assert (batch.superseded_directory / "graph-0.json").read_bytes() == content


def test_draws_of_another_fit_are_superseded(tmp_path):
    def run_batch(**options):
        batch = fit_batch([nx.karate_club_graph()], tmp_path, method="moments", **options)
        return batch.superseded_directory, sorted(path.stem[-1] for path in tmp_path.glob("*.synthetic-*"))

    run_batch(seed=1, draws=3)
    content = (tmp_path / "graph-0.synthetic-3.txt").read_bytes()
    assert run_batch(seed=1, draws=2) == (None, ["1", "2", "3"])
    superseded_directory, draw_numbers = run_batch(seed=2, draws=1)
    assert draw_numbers == ["1"]
    assert len(list(superseded_directory.iterdir())) == 2
    assert (superseded_directory / "graph-0.synthetic-3.txt").read_bytes() == content


def test_edited_output_is_preserved(tmp_path):
    fit_batch([nx.karate_club_graph()], tmp_path, method="moments")
    (tmp_path / "graph-0.json").write_text("edited")
    batch = fit_batch([nx.karate_club_graph()], tmp_path, method="moments")
    assert (batch.superseded_directory / "graph-0.json").read_text() == "edited"


@pytest.mark.parametrize("file_name", ["net.json", "net.synthetic-1.txt"])
def test_unrelated_file_is_not_overwritten(tmp_path, file_name):
    (tmp_path / file_name).write_text("unrelated")
    graphs = dict.fromkeys(["net", "other"], nx.karate_club_graph())
    for _ in range(2):
        batch = fit_batch(graphs, tmp_path, method="moments", draws=1, threads=1)
        assert list(batch.results) == ["other"]
        assert file_name in batch.errors["net"]
        assert (tmp_path / file_name).read_text() == "unrelated"


@pytest.mark.parametrize("file_name", ["summary.csv", "batch.jsonl"])
def test_unrelated_summary_or_journal_is_not_modified(tmp_path, file_name):
    (tmp_path / file_name).write_text('{"unrelated": 1}\n')
    with pytest.raises(KronfitError, match=f"{file_name}.* a batch"):
        fit_batch([nx.karate_club_graph()], tmp_path)
    assert (tmp_path / file_name).read_text() == '{"unrelated": 1}\n'


def test_concurrent_batch_is_rejected(tmp_path):
    with pytest.raises(KronfitError, match="Another batch"):
        fit_batch([nx.path_graph(9)], tmp_path, progress=lambda _: fit_batch([nx.path_graph(8)], tmp_path))


def test_format_1_directory_loads_completely(format_1_directories, read_summary):
    _, out = format_1_directories
    expected, batch = read_summary(out), load_batch(out)
    assert (batch.seed, batch.errors) == (1, {"bad.txt": expected["bad.txt"]["error"]})
    assert batch.rows[1]["theta"] == json.loads(expected[FORMAT_1_NAME]["theta"])
    assert batch.results[FORMAT_1_NAME].theta.tolist() == batch.rows[1]["theta"]


def test_format_1_directory_resumes_with_same_algorithm(
    format_1_directories, read_summary, set_algorithm_version
):
    graphs, out = format_1_directories
    set_algorithm_version(1)
    expected = read_summary(out)[FORMAT_1_NAME]
    for _ in range(2):
        batch = fit_batch(graphs, out, draws=1, method="moments")
        assert (batch.seed, batch.skipped, list(batch.errors)) == (1, 1, ["bad.txt"])
        assert expected.items() <= read_summary(out)[FORMAT_1_NAME].items()
    assert fit_batch(graphs, out, draws=1, method="moments", effort=2, threads=1).skipped == 0


def test_format_1_outputs_survive_new_algorithm(format_1_directories, set_algorithm_version):
    graphs, out = format_1_directories
    set_algorithm_version(2)
    expected = {path.name: path.read_bytes() for path in out.glob(f"{FORMAT_1_NAME}.*")}
    batch = fit_batch(graphs, out, draws=1, method="moments", threads=1)
    assert (batch.seed, batch.skipped, list(batch.results)) == (1, 0, [FORMAT_1_NAME])
    assert {path.name: path.read_bytes() for path in batch.superseded_directory.iterdir()} == expected


def test_later_format_is_rejected(tmp_path):
    (tmp_path / "batch.jsonl").write_text('{"format_version": 99}\n')
    with pytest.raises(KronfitError, match="version 99"):
        fit_batch([nx.karate_club_graph()], tmp_path)
