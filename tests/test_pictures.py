"""`watch` and `subtasks`: the episodes that they record, and what they draw of them."""

from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import SMALL, Rig, program_of
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle, RegularPolygon
from PIL import Image

from jaxlsvq import subtasks, watch
from jaxlsvq.analysis.scenes import HEALTH, scene_of, subtask_colours
from jaxlsvq.analysis.subtask_figure import sampled_steps, save_subtask_figure
from jaxlsvq.runs.recording import Episode, record
from jaxlsvq.runs.scoring import opened_run
from jaxlsvq.runs.snapshot import Policy

RUN = str(Path(__file__).parent / "format_1")


def untrained_episodes(settings):
    rig, program = Rig(settings, SMALL), program_of(settings, SMALL)
    policy = Policy(jax.tree.map(lambda leaf: np.abs(leaf)[None], rig.params), np.int32([0]))
    return program, record(program, policy, 0, range(2))


def drawn(scene, row):
    axes = Figure().subplots()
    scene.draw(axes, row)
    return axes


def test_the_gif_is_the_evaluators_episode(tmp_path, capsys):
    with opened_run(RUN, ["eval.episodes=8"]) as (program, (params, steps)):
        scores = program.evaluate(program.place(params, program.shapes.weights.average), steps)
    lengths, earned = scores.length[0], scores.earned[0]
    other = np.flatnonzero(lengths != lengths[0])[0]
    assert watch.main([RUN, f"--episode={other}", f"--out={tmp_path}/a.gif"]) == 0
    assert f"step {lengths[other]}, return {earned[other]:.2f}" in capsys.readouterr().out
    assert Image.open(tmp_path / "a.gif").n_frames == lengths[other] + 1


def test_a_battle_shows_units_health_orders_and_subtasks():
    rig = Rig("algo=vdn env.map=MMM")
    start = jax.device_get(rig.start(1).env_state)
    states = jax.tree.map(lambda leaf: np.repeat(leaf, 2, axis=0), start)
    units = states.units
    units.health[0, [0, 3]] = 25, 0
    units.action[1] = 4
    units.action[1, [1, 9, 10]] = 5 + 2, 5 + 0, 5 + 0  # The enemy counts its targets from the far end.
    subtask = np.array([[2, 5, 0, -1, 0, 0, 0, 0, 0, 0]])
    axes = drawn(scene_of(rig.env, Episode(states, None, None, subtask, None, None, None), 8), 0)
    bodies, rings, bars = (
        [each for each in axes.patches if type(each) is kind] for kind in (RegularPolygon, Circle, Rectangle)
    )
    assert (len(bodies), len({body.numvertices for body in bodies}), len(rings)) == (19, 3, 9)
    assert rings[1].get_facecolor() == tuple(subtask_colours(8)[5])
    assert bars[1].get_width() / bars[0].get_width() == pytest.approx(25 / 125)
    assert [line.get_xdata().tolist() for line in axes.lines] == units.x[
        0, [[1, 12], [9, 0], [10, 9]]
    ].tolist()
    assert [to_hex(line.get_color()) == HEALTH for line in axes.lines] == [False, True, False]


@pytest.mark.parametrize(
    ("settings", "width"),
    [
        ("algo=lsvq_maddpg env=predator_prey", 32),
        ("algo=ldsa env=mpe", 16),
        ("algo=roma env.map=corridor", 3),
        ("algo=rode env=matrix_multistep", 16),
    ],
)
@pytest.mark.slow
def test_every_subtask_method_gets_its_figure(tmp_path, settings, width):
    program, episodes = untrained_episodes(f"{settings} {'env.max_steps=4' * ('matrix' not in settings)}")
    obs, encoding, subtask = sampled_steps(episodes)
    assert len(obs) == len(subtask) == sum(each.subtask.size for each in episodes)
    assert encoding.shape == (len(obs), width)
    scene = None if "matrix" in settings else scene_of(program.env, episodes[0], program.learner.subtasks)
    save_subtask_figure(episodes, program.learner.subtasks, scene, tmp_path / "a.png")
    colours = {colour for _, colour in Image.open(tmp_path / "a.png").getcolors(10**6)}
    for used in np.unique(episodes[0].subtask):
        assert tuple((subtask_colours(program.learner.subtasks)[used] * 255).round()) in colours


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (watch, "--out=a.png", "should end in one of .gif"),
        (watch, "--member=1", "member 1 is not in this run"),
        (watch, "env.engine=jaxmarl", "can be drawn"),
        (subtasks, "lr=1", "cannot be set"),
    ],
)
def test_bad_arguments(capsys, command, arguments, message):
    assert command.main([RUN, *arguments.split()]) == 1
    assert message in capsys.readouterr().err
