import json

import pytest

from benchmarks.suite import cells, report
from benchmarks.suite.cells import Cell, complete, finished
from benchmarks.suite.claims import Claim, above, level_with, overall, verdicts
from benchmarks.suite.report import MARKER, write_report
from benchmarks.suite.tables import TABLES, Table

HIGH, NEAR, LOW, WIDE = [0.90, 0.91, 0.92], [0.90, 0.92, 0.91, 0.90], [0.50, 0.52, 0.54], [0.2, 0.9, 1.0]


@pytest.mark.parametrize(
    ("claim", "pairs", "expected"),
    [
        (above("", ""), [(HIGH, LOW)], "holds"),
        (above("", ""), [(HIGH, LOW), (HIGH, WIDE)], "too close to tell"),
        (above("", ""), [(HIGH, LOW), (LOW, HIGH)], "does not hold"),
        (above("", ""), [([1, 1], [1, 1])], "too close to tell"),
        (level_with("", ""), [(HIGH, NEAR)], "holds"),
        (level_with("", ""), [(HIGH, WIDE)], "too close to tell"),
        (level_with("", ""), [(HIGH, LOW)], "does not hold"),
        (Claim("", "", [], "switch_rate"), [(LOW, HIGH)], "holds"),
        # t = 3 / √(2/3) = 3.67 with 4 degrees of freedom: past 2.78 for one comparison, not 3.96 for three.
        (above("", ""), [([4, 5, 6], [1, 2, 3])], "holds"),
        (above("", ""), [([4, 5, 6], [1, 2, 3])] * 3, "too close to tell"),
    ],
)
def test_verdicts(claim, pairs, expected):
    assert overall(verdicts(claim, pairs)) == expected


def test_a_mixed_verdict_names_the_comparisons_that_were_decided(tmp_path, monkeypatch):
    scores = {"ours": NEAR, "weak": LOW, "unsteady": WIDE, "strong": [0.99, 1, 1]}

    def made_up(cell):
        common = {"steps": 2, "metric": "win_rate"}
        early = 0.8 if cell.method == "ours" else 0.1
        return {
            seed: common | {"final": score, "curve": [[1, early], [2, score]]}
            for seed, score in enumerate(scores[cell.method])
        }

    monkeypatch.setattr(report, "finished", made_up)
    toy = [Cell("env.map=3m", method, 2, len(seeds)) for method, seeds in scores.items()]
    claims = above("Best", "ours", "weak", "unsteady", "strong"), above("Quick", "ours", "strong")
    toy.append(Cell("env.map=3m", "begun", 2, 4))
    scores["begun"] = [0.5]
    claims += (above("Later", "ours", "begun"),)
    page = tmp_path / "results.md"
    page.touch()
    write_report({"toy": Table("Toy", toy, claims)}, page)
    text = page.read_text()
    assert "Best: **does not hold** (true against `weak` on 3m; false against `strong` on 3m)." in text
    assert "Quick: **does not hold**. Over the curve: **holds**.\n" in text
    assert "Later: not measured.\n" in text
    assert "| 52.0 ± 2.0 | 50.0, 52.0, 54.0 | 31.0 |\n" in text


@pytest.mark.slow
def test_every_cell_has_sound_settings_and_a_place_of_its_own():
    every = {cell._replace(seeds=1) for table in TABLES.values() for cell in table.cells}
    assert len({cell.place for cell in every}) == len(every)
    assert all(map(cells.fingerprint, every))


@pytest.mark.slow
def test_a_table_is_run_once_and_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "KEPT", tmp_path / "kept")
    monkeypatch.setattr(cells, "RUNS", tmp_path / "runs")
    learning, idle = (
        Cell("env=matrix env.payoff=[[0,0],[0,9]]", f"algo=vdn {rate}", 5000, 2) for rate in ("", "lr=1e-9")
    )
    claim = above("Learning helps", learning.method, idle.method)
    tables = {"toy": Table("Toy", [learning]), "waiting": Table("Waiting", [learning, idle], (claim,))}
    page = tmp_path / "results.md"
    page.write_text(f"By hand.\n\n{MARKER}\nOutdated.")

    complete(learning)
    assert [result["final"] for result in finished(learning).values()] == [9, 9]
    write_report(tables, page)
    text = page.read_text()
    assert text.startswith("By hand.")
    assert "Outdated" not in text
    assert all(part in text for part in ("9.0 ± 0.0", "Learning helps: not measured", "`waiting` (1 of 2)"))
    assert (tmp_path / "results/toy.png").exists()

    first, second = sorted((tmp_path / "kept").rglob("seed*.json"))
    written = first.stat().st_mtime_ns
    second.write_text(json.dumps(json.loads(second.read_text()) | {"fingerprint": "of other settings"}))
    assert list(finished(learning)) == [0]
    complete(learning)
    assert list(finished(learning)) == [0, 1]
    assert first.stat().st_mtime_ns == written
