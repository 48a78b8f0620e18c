"""Which runs make each table, and what the papers claim of them. Tables are in order of cost."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from benchmarks.suite.cells import Cell
from benchmarks.suite.claims import Claim, above, level_with

M = 1_000_000
LSVQ, QMIX, DAVE = "algo=lsvq_qmix", "algo=qmix", "algo=dave"
RANDOM_TEAMS = "env.map=smacv2_5_units"
CHEAP_MAPS = "env.map=3s_vs_6z", RANDOM_TEAMS
HARD_MAPS = {
    name: f"+experiment=smax_{name.lower()}"
    for name in ("3s_vs_5z", "5m_vs_6m", "3s5z_vs_3s6z", "MMM2", "corridor", "27m_vs_30m")
}


class Table(NamedTuple):
    title: str
    cells: list[Cell]
    claims: tuple[Claim, ...] = ()


def algos(names: str) -> list[str]:
    return [f"algo={name}" for name in names.split()]


def grid(tasks: Iterable[str], methods: Iterable[str], steps: int, seeds: int = 4) -> list[Cell]:
    return [Cell(task, method, steps, seeds) for task, method in product(tasks, methods)]


def study(
    title: str, tasks: Iterable[str], steps: int, *claims: Claim, seeds: int = 4, others: Iterable[str] = ()
) -> Table:
    """Every method that the claims name, and the `others`, on every task."""
    methods = dict.fromkeys(method for claim in claims for method in (claim.method, *claim.rivals))
    return Table(title, grid(tasks, [*methods, *others], steps, seeds), claims)


def codes(count: int) -> str:
    return f"{LSVQ} algo.head.codes={count}"


def exploring(start: float) -> str:
    """DAVE with λ as its only exploration."""
    return f"{DAVE} epsilon.start=0 epsilon.end=0 algo.novelty.steps=5e5 algo.novelty.start={start}"


SUBTASK_BASELINES = algos("ldsa rode roma")
DAVE_BASELINES = algos("qmix qplex ow_qmix cw_qmix maven qtran facmac_nonmono igm_free_qmix")

TABLES = {
    "main_job": Table("The main job", [Cell(HARD_MAPS["MMM2"], LSVQ, None)]),
    "paper_preset": study(
        "With the paper's settings",
        ["env.map=2s3z preset=paper"],
        M // 2,
        above("LSVQ beats QMIX under `preset=paper`", LSVQ, QMIX),
        seeds=2,
    ),
    "predator_prey": study(
        "Continuous actions",
        [f"env=predator_prey env.predators={count}" for count in (3, 6, 9)],
        2 * M,
        above("LSVQ-MADDPG beats MADDPG", *algos("lsvq_maddpg maddpg")),
        others=algos("facmac"),
    ),
    "smacv2": study(
        "Random teams",
        [RANDOM_TEAMS],
        M,
        above("LSVQ beats QMIX and LDSA on random teams", LSVQ, *algos("qmix ldsa")),
    ),
    "parameters": study(
        "Subtasks, or parameters?",
        CHEAP_MAPS,
        M,
        above("LSVQ beats QMIX", LSVQ, QMIX),
        above("LSVQ beats a QMIX with as many weights", LSVQ, "algo=qmix_large"),
        above("LSVQ beats itself with one subtask", LSVQ, codes(1)),
    ),
    "ablations": study(
        "LSVQ's own settings",
        CHEAP_MAPS,
        M,
        level_with("K = 4 and 16 do as well as 8", LSVQ, codes(4), codes(16)),
        level_with(
            "β matters little from 0.1 to 2", LSVQ, *(f"{LSVQ} algo.head.beta={beta}" for beta in (0.1, 2))
        ),
        level_with("Pre-trained subtasks do as well as end-to-end ones", LSVQ, "algo=lsvq_qmix_pt"),
        level_with(
            "LSVQ does as well with our two savings as without",
            LSVQ,
            f"{LSVQ} algo.head.stride=1 algo.head.copy_to_target=true",
        ),
    ),
    "subtask_methods": study(
        "Other ways to subtasks",
        CHEAP_MAPS,
        M,
        above("LSVQ beats LDSA, RODE, ROMA and MAVEN", LSVQ, *SUBTASK_BASELINES, "algo=maven"),
        # ROMA's roles are continuous, and MAVEN's latent lasts an episode.
        Claim("LSVQ's agents switch less than LDSA's and RODE's", LSVQ, algos("ldsa rode"), "switch_rate"),
    ),
    "dave": study(
        "DAVE",
        CHEAP_MAPS,
        M,
        above("DAVE beats its baselines, with our default of λ = 0", DAVE, *DAVE_BASELINES),
        above("DAVE beats its baselines, with λ = 0.5", exploring(0.5), *DAVE_BASELINES),
        above("M = 100 beats 1 and 10", DAVE, *(f"{DAVE} algo.samples={count}" for count in (1, 10))),
        above("Anti-ego exploration, at λ = 0.5, beats none", exploring(0.5), exploring(0)),
        above("Anti-ego exploration, at λ = 0.1, beats none", exploring(0.1), exploring(0)),
        above("`lsvq_dave` beats both its parents", "algo=lsvq_dave", LSVQ, DAVE),
    ),
    "other_learners": study(
        "The other algorithms",
        [RANDOM_TEAMS],
        M,
        above("Subtasks help VDN", *algos("lsvq_vdn vdn")),
        above("Subtasks help MAPPO", *algos("lsvq_mappo mappo")),
        above("Subtasks help MADDPG", *algos("lsvq_maddpg maddpg")),
        others=algos("iql facmac"),
    ),
    "hard_maps": Table(
        "The hard maps",
        grid(list(HARD_MAPS.values())[:-1], [LSVQ, QMIX], 5 * M)
        + grid([HARD_MAPS[name] for name in ("3s_vs_5z", "5m_vs_6m", "MMM2")], [DAVE], 5 * M)
        + grid([HARD_MAPS["27m_vs_30m"]], [LSVQ, QMIX], 5 * M, seeds=2),
        (above("LSVQ beats QMIX on the hard maps", LSVQ, QMIX),),
    ),
    "full_grid": Table(
        "Both papers' methods on every map",
        grid(HARD_MAPS.values(), [LSVQ, DAVE, "algo=vdn", *SUBTASK_BASELINES, *DAVE_BASELINES], 5 * M, 5),
    ),
}
