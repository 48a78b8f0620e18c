"""From run folders, written here by hand, to the figure and the table."""

import csv
import functools
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import settings_of

from jaxlsvq import plot
from jaxlsvq.analysis import tables
from jaxlsvq.analysis.statistics import Score, band, final_score
from jaxlsvq.analysis.studies import Curve, Study, find_runs, gather

composed = functools.cache(lambda text: settings_of(text).model_dump())


def write_run(folder, settings, by_seed, version="1", metric="eval/win_rate"):
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps({"format": 1, "env_version": version}))
    (folder / "config.yaml").write_text(yaml.safe_dump(composed(settings)))
    lines = [
        {"member": seed, "seed": seed, "env_steps": 100 * point, metric: value}
        for seed, values in by_seed.items()
        for point, value in enumerate(values, 1)
    ]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def studies_in(folder):
    heard = []
    return gather(find_runs([folder, folder]), None, heard.append), heard


def curve(*values, every=100):
    return Curve(every * np.arange(1.0, len(values) + 1), np.array(values, float))


def test_the_band_follows_the_seeds_that_have_got_that_far():
    got = band([curve(0, 1, 2, 3), curve(4, 8), curve(1, 2, 3, 4, 5, 6, every=50)])
    assert got.seeds.tolist() == [3, 3, 2, 1]
    assert got.median.tolist() == [2, 4, 4, 3]
    assert (got.low.tolist(), got.high.tolist()) == ([1, 2.5, 3, 3], [3, 6, 5, 3])


def test_seeds_that_end_a_few_steps_apart_all_count_at_the_end():
    got = band([curve(0, 9, every=1003), curve(0, 1, every=1000), curve(0, 2, every=1001)])
    assert (got.seeds[-1], got.median[-1]) == (3, 2)


def test_scores_are_taken_where_every_seed_has_one():
    seeds = [curve(0, value) for value in (100, 1, 2, 3, 10, 20, -50)] + [curve(0, 5, 999)]
    score = final_score(seeds)
    assert score[:4] == (8, 200, 4, (2 + 3 + 5 + 10) / 4)
    assert -50 < score.low < score.iqm < score.high < 100
    assert final_score(seeds[::-1]) == score
    assert final_score([curve(0), curve(1)])[3:] == (0.5, 0, 1)
    assert final_score([curve(7)]) == (1, 100, 7, 7, None, None)


def test_only_runs_of_one_setting_are_pooled(tmp_path):
    write_run(tmp_path / "a", "algo=qmix", {0: [0.1], 1: [0.2]})
    write_run(
        tmp_path / "b/c", "algo=qmix seed=1 num_seeds=2 eval.every=7 total_steps=150", {1: [0, 1], 2: [0.3]}
    )
    write_run(tmp_path / "d", "algo=qmix lr=0.01", {0: [0.4]})
    write_run(tmp_path / "e", "algo=qmix preset=paper", {0: [0.5]})
    write_run(tmp_path / "f", "algo=vdn", {0: [0.6]})
    write_run(tmp_path / "g", "algo=vdn", {0: [0.7]}, version="2")
    write_run(tmp_path / "h", "algo=vdn env=matrix env.payoff=[[1]]", {0: [-9]}, metric="eval/return")
    write_run(tmp_path / "i", "algo=iql", {})
    studies, heard = studies_in(tmp_path)
    assert [(*study[:2], [seed.values[-1] for seed in study.seeds]) for study in studies] == [
        ("smax 2s3z version=1", "qmix preset=fast lr=0.001", [0.1, 1, 0.3]),
        ("smax 2s3z version=1", "qmix preset=fast lr=0.01", [0.4]),
        ("smax 2s3z version=1", "qmix preset=paper", [0.5]),
        ("smax 2s3z version=1", "vdn", [0.6]),
        ("smax 2s3z version=2", "vdn", [0.7]),
        ("matrix", "vdn", [-9]),
    ]
    assert studies[0].seeds[1].steps.tolist() == [100, 150]
    assert ["repeats seeds [1]" in heard[0], "has no evaluation yet" in heard[1]] == [True, True]


def test_a_live_runs_half_written_line_is_left_out(tmp_path):
    write_run(tmp_path / "a", "algo=qmix", {0: [0.1, 0.2]})
    with (tmp_path / "a/metrics.jsonl").open("a") as file:
        file.write('{"seed": 0, "env_st')
    assert studies_in(tmp_path)[0][0].seeds[0].values.tolist() == [0.1, 0.2]


def test_names_stay_text():
    rows = [(Study("=1+1\n<b>", r"a_b | \x $5% _c", "m", []), Score(1, 1000, -0.5, -0.5, None, None))]
    assert tables.as_markdown(rows).splitlines()[2] == (
        r"| =1+1 \<b\> | a_b \| \\x \$5% \_c | m | 1 | 1,000 | -0.500 | -0.500 |  |"
    )
    assert r"a\_b \textbar{} \textbackslash{}x \$5\% \_c & m & 1 & 1,000" in tables.as_latex(rows)
    _, row = csv.reader(io.StringIO(tables.as_csv(rows)))
    assert row == ["'=1+1 <b>", r"a_b | \x $5% _c", "m", "1", "1000", "-0.5", "-0.5", "", "", "0"]


def test_a_name_is_not_drawn_as_maths(tmp_path):
    write_run(tmp_path / "a", r"env=jaxmarl env.id=$\nonsense$", {0: [0.1]})
    assert plot.main([str(tmp_path), "--out", str(tmp_path / "a.svg")]) == 0
    assert r"jaxmarl $\nonsense$" in (tmp_path / "a.svg").read_text()


def test_the_command_reads_a_real_folder_without_jax(tmp_path):
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "run")
    script = "import sys; from jaxlsvq.plot import main; sys.exit(main() or 'jax' in sys.modules)"
    arguments = "run", "--out", "new/curves.PDF", "--table", "scores.csv", "--metric", "Eval/Return"
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], cwd=tmp_path, text=True)
    last = json.loads((tmp_path / "run/metrics.jsonl").read_text().splitlines()[-1])
    (row,) = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
    assert float(row["iqm"]) == last["eval/return"]
    assert "| smax 3m | lsvq_qmix | eval/return | 1 |" in printed
    assert (tmp_path / "new/curves.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a nowhere", "nowhere is not a run folder"),
        ("a --out a/metrics.jsonl", "should end in one of .png"),
        ("a --table scores", "should end in one of .md"),
        ("a --metric win_rate", "no run has win_rate. Did you mean eval/win_rate?"),
    ],
)
def test_bad_arguments(tmp_path, monkeypatch, capsys, arguments, message):
    write_run(tmp_path / "a", "algo=qmix", {0: [0.1]})
    monkeypatch.chdir(tmp_path)
    assert plot.main(arguments.split()) == 1
    assert message in capsys.readouterr().err
