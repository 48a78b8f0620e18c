"""From the devices' sums and scores to the means on a line of metrics."""

import math
from collections.abc import Mapping

import numpy as np

from jaxlsvq.runs.metrics import Line
from jaxlsvq.training.evaluation import Scores
from jaxlsvq.training.iteration import Tally
from jaxlsvq.training.rollout import BROKEN


def training_metrics(tally: Tally, member: int, has_wins: bool) -> Line:
    """A member's means since its last line. A statistic with nothing to average is left out."""
    ratios = (tally.acting | tally.learning).items()
    means = {
        name: np.asarray(ratio.total[member] / (1 if name == BROKEN else ratio.divisor[member]))
        for name, ratio in ratios
        if ratio.divisor[member] > 0 and (has_wins or name != "train/win_rate")
    }
    if (shares := means.get("lsvq/code_use")) is not None:
        means["lsvq/perplexity"] = np.prod(shares**-shares)
    line: dict[str, np.ndarray] = {}
    for name, mean in means.items():
        line |= {f"{name}/{index}": value for index, value in enumerate(mean)} if mean.ndim else {name: mean}
    return _plain(line)


def evaluation_metrics(scores: Scores, member: int, has_wins: bool) -> Line:
    by_name = {"return": scores.earned, "episode_length": scores.length} | (
        {"win_rate": scores.won} if has_wins else {}
    )
    means = {name: np.mean(values[member], dtype=np.float64) for name, values in by_name.items()}
    return _plain(
        means | ({} if scores.broken is None else {"broken_episodes": np.sum(scores.broken[member])})
    )


def _plain(values: Mapping[str, np.ndarray | np.floating]) -> Line:
    """JSON has no NaN."""
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
