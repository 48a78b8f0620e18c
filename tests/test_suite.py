import json

import pytest

from benchmarks.suite import cells
from benchmarks.suite.cells import Cell, complete, finished
from benchmarks.suite.claims import Claim, above, level_with, verdict
from benchmarks.suite.report import MARKER, write_report
from benchmarks.suite.tables import TABLES, Table

HIGH, NEAR, LOW, WIDE = [0.90, 0.91, 0.92], [0.90, 0.92, 0.91, 0.90], [0.50, 0.52, 0.54], [0.2, 0.9, 1.0]


@pytest.mark.parametrize(
    ("claim", "pairs", "expected"),
    [
        (above("", ""), [(HIGH, LOW)], "Holds"),
        (above("", ""), [(HIGH, LOW), (HIGH, WIDE)], "Too close to tell"),
        (above("", ""), [(HIGH, LOW), (LOW, HIGH)], "Does not hold"),
        (above("", ""), [([1, 1], [1, 1])], "Too close to tell"),
        (level_with("", ""), [(HIGH, NEAR)], "Holds"),
        (level_with("", ""), [(HIGH, WIDE)], "Too close to tell"),
        (level_with("", ""), [(HIGH, LOW)], "Does not hold"),
        (Claim("", "", [], "switch_rate"), [(LOW, HIGH)], "Holds"),
        # t = 3 / √(2/3) = 3.67 with 4 degrees of freedom: past 2.78 for one comparison, not 3.96 for three.
        (above("", ""), [([4, 5, 6], [1, 2, 3])], "Holds"),
        (above("", ""), [([4, 5, 6], [1, 2, 3])] * 3, "Too close to tell"),
    ],
)
def test_verdicts(claim, pairs, expected):
    assert verdict(claim, pairs) == expected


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
    tables = {"toy": Table("Toy", [learning, idle], (above("Learning helps", learning.method, idle.method),))}
    page = tmp_path / "results.md"
    page.write_text(f"By hand.\n\n{MARKER}\nOutdated.")

    complete(learning)
    assert [result["final"] for result in finished(learning).values()] == [9, 9]
    write_report(tables, page)
    text = page.read_text()
    assert text.startswith("By hand.")
    assert "Outdated" not in text
    assert all(part in text for part in ("9.0 ± 0.0", "Learning helps: not measured", "`toy` (1 of 2)"))
    assert (tmp_path / "results/toy.png").exists()

    first, second = sorted((tmp_path / "kept").rglob("seed*.json"))
    written = first.stat().st_mtime_ns
    second.write_text(json.dumps(json.loads(second.read_text()) | {"fingerprint": "of other settings"}))
    assert list(finished(learning)) == [0]
    complete(learning)
    assert list(finished(learning)) == [0, 1]
    assert first.stat().st_mtime_ns == written
