"""The compiled programs: members, devices, donation and evaluation."""

import functools
import os

import jax
import numpy as np
import pytest
from helpers import SMALL, assert_lowers_for_accelerators, assert_trees_close, program_of, run, toy

from jaxlsvq.errors import UserError
from jaxlsvq.ops.trees import size_in_bytes
from jaxlsvq.runs import devices, memory
from jaxlsvq.runs.program import WAVE
from jaxlsvq.training.iteration import Trainer, epsilon_at, lambda_at
from jaxlsvq.training.scales import standardised
from jaxlsvq.training.streams import Stream, noise_for, stream_key

# After k-means the first gradient of the codes is rounding alone, which undamped Adam makes a whole step.
CUE = toy("Cue"), SMALL, "update.damping=1e-3"
FOREVER = 10**6


@functools.cache
def three_seeds():
    return program_of(*CUE, "seed=2 num_seeds=3")


def trained(program, goal=200):
    return jax.device_get(program.chunk(program.init(), goal, FOREVER))


def member(state, index):
    return jax.tree.map(lambda leaf: leaf[index], state)


def learnt(state):
    return state.weights.online, state.weights.average, state.ring, state.actors.last_action, state.env_steps


@pytest.mark.parametrize("mesh", [(1, 1), (1, 2)])
def test_a_seed_alone_on_any_devices_matches_itself_among_others(mesh):
    together, alone = trained(three_seeds()), trained(program_of(*CUE, "seed=3", devices=mesh))
    assert alone.weights.updates[0] > 10
    assert_trees_close(learnt(member(together, 1)), learnt(member(alone, 0)), atol=2e-4)
    assert (together.ring.last_action[0] != together.ring.last_action[1]).any()


def test_members_learn_the_same_in_turn_as_together():
    program = program_of(*CUE, "seed=2 num_seeds=3", devices=(1, 2))
    assert not three_seeds().trainer.in_turn
    program.trainer.in_turn = True
    assert_trees_close(learnt(trained(program)), learnt(trained(three_seeds())), atol=2e-4)


@pytest.mark.parametrize(
    ("env", "on_cpu", "in_turn"), [("smax", True, True), ("smax", False, False), ("matrix", True, False)]
)
def test_only_large_updates_on_a_cpu_take_turns(env, on_cpu, in_turn):
    program = program_of(f"env={env}")
    assert Trainer(program.settings, program.env, program.learner, on_cpu).in_turn == in_turn


def test_inputs_are_standardised_by_the_moments_of_every_real_step():
    program = program_of(*CUE, "algo.standardise=true", devices=(1, 2))
    state = member(trained(program, 150), 0)
    rows = program.env.view(jax.tree.map(lambda leaf: leaf[:, :, :-1][state.ring.valid], state.ring.seen))
    assert state.weights.updates > 10
    for params in state.weights[:3]:
        shown = standardised(params, rows)
        for name in ("obs", "state"):
            raw = np.asarray(getattr(rows, name))
            assert params["scales"][name].steps == state.env_steps == len(raw)
            expected = (raw - raw.mean(axis=0)) / np.sqrt(raw.var(axis=0) + 1e-8)
            np.testing.assert_allclose(getattr(shown, name), expected, atol=2e-3)


@pytest.mark.parametrize("longest", [2, 21, 60])
@pytest.mark.slow
def test_skipping_padding_changes_nothing(longest):
    settings = f"algo=qmix rollout.window=null env.max_steps=60 env.kwargs.endings=[[1,0],[{longest},1]]"
    cut, whole = (program_of(toy("Counter"), SMALL, settings, devices=(1, 2)) for _ in range(2))
    assert cut.trainer.cuts == [20, 40, 60]
    whole.trainer.cuts = [60]
    state = trained(cut, 40 * longest)
    assert state.weights.updates[0] > 5
    assert_trees_close(learnt(state), learnt(trained(whole, 40 * longest)), atol=1e-4)


def test_where_a_run_is_cut_changes_nothing():
    program = three_seeds()
    state = program.init()
    for goal, most in [(1, FOREVER), (70, 1), (70, FOREVER), (70, FOREVER), (200, 2), (200, FOREVER)]:
        state = program.chunk(state, goal, most)
    assert_trees_close(jax.device_get(state), trained(program))


def test_rates_and_budgets_are_inputs_of_one_program():
    text = three_seeds().lower("chunk").as_text()
    assert (
        program_of(*CUE, "seed=9 num_seeds=3 lr=0.1 algo.gamma=0.5 total_steps=1e9").lower("chunk").as_text()
        == text
    )
    program = three_seeds()
    frozen_first = program.hypers._replace(lr=program.hypers.lr * np.float32([0, 1, 1]))
    before = jax.device_get(program.init()).weights.online["torso"]
    after = program.compiled("chunk")(
        program.init(), frozen_first, np.int32(200), np.int32(FOREVER)
    ).weights.online["torso"]
    moved = after["params"]["id"] != before["params"]["id"]
    assert moved.any(axis=(1, 2)).tolist() == [False, True, True]


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.slow
def test_replay_is_updated_in_place_and_its_size_is_known_ahead(members):
    program = program_of("algo=vdn env.map=3m", SMALL, f"replay.sequences=20000 num_seeds={members}")
    state = program.init()
    ring = sum(leaf.nbytes for leaf in jax.tree.leaves(state.ring))
    assert (
        memory.bytes_by_setting(program)["replay.sequences"] * 20_000 * members == memory.SAVING_COPIES * ring
    )
    analysis = program.compiled("chunk").memory_analysis()
    assert analysis.alias_size_in_bytes >= ring
    assert analysis.temp_size_in_bytes < max(leaf.nbytes for leaf in jax.tree.leaves(state.ring)) / 4
    program.chunk(state, 1, 1)
    assert state.ring.reward.is_deleted()


def test_a_battles_replay_is_far_smaller_than_its_observations():
    program = program_of("env.map=27m_vs_30m")
    spec, ring = program.env.spec, program.shapes.ring
    assert size_in_bytes(ring) / ring.valid.size < 4 * spec.agents * spec.obs_size / 20


def test_an_oversized_run_is_refused_with_settings_that_fit():
    asked = "env.map=27m_vs_30m preset=paper num_seeds=8 replay.sequences=1e6"
    with pytest.raises(UserError, match=r"needs about .* GB .* would fit with replay\.sequences=") as refusal:
        memory.refuse_oversized(program_of(asked), 8e9)
    memory.refuse_oversized(program_of(asked, str(refusal.value).partition("fit with ")[2]), 8e9)


def test_the_papers_preset_takes_one_update_for_each_whole_episode():
    program = program_of(
        "algo=vdn preset=paper",
        toy("Counter"),
        "env.kwargs.endings=[[2,0],[5,1]] env.max_steps=6 num_seeds=2",
    )
    state = trained(program, goal=300)
    assert state.rollouts[0] != state.rollouts[1], "each member stops at its own budget"
    assert ((state.env_steps >= 300) & (state.env_steps < 305)).all()
    np.testing.assert_array_equal(state.tally.acting["train/return"].divisor, state.rollouts)
    np.testing.assert_array_equal(state.weights.updates, state.rollouts - 31)
    np.testing.assert_array_equal(state.ring.valid.sum(axis=(1, 2, 3)), state.env_steps)
    assert state.ring.first[0, 0, : state.rollouts[0], 0].all()
    assert not state.ring.carry.any()
    hyper = member(program.hypers, 0)
    assert [epsilon_at(hyper, steps) for steps in (0, 25_000, 90_000)] == pytest.approx([1, 0.525, 0.05])


def test_lambda_fades_in_a_line_to_its_share_and_the_update_uses_it():
    def trained(settings):
        program = program_of("algo=iql", toy("Counter"), SMALL, settings)
        return program, jax.device_get(program.chunk(program.init(), 200, FOREVER).weights.online)

    program, faded = trained("algo.td_lambda=0.8 algo.lambda_fade={share:0.25,steps:10}")
    hyper, fade = member(program.hypers, 0), program.settings.algo.lambda_fade
    assert [lambda_at(hyper, fade, steps) for steps in (-5, 5, 99)] == pytest.approx([0.8, 0.5, 0.2])
    assert_trees_close(faded, trained("algo.td_lambda=0.2")[1], atol=1e-6)


def test_no_two_seeds_streams_or_parts_share_randomness():
    keys = [stream_key(np.uint32(seed), stream) for seed in range(5) for stream in Stream]
    drawn = np.concatenate([noise_for(key, np.arange(8), (2,)) for key in keys])
    assert len(np.unique(drawn, axis=0)) == 5 * len(Stream) * 8


@pytest.mark.parametrize(("episodes", "mesh"), [(1, (1, 2)), (7, (1, 1)), (2 * WAVE + 5, (1, 2))])
def test_evaluation_plays_exactly_the_episodes_asked_for_to_their_ends(episodes, mesh):
    program = program_of(
        "algo=vdn", toy("Counter"), SMALL, f"env.max_steps=13 eval.episodes={episodes}", devices=mesh
    )
    scores = program.evaluate(program.init().weights.average, np.int32([0]))
    assert scores.length.tolist() == scores.earned.tolist() == [[13] * episodes]


def test_short_episodes_count_no_more_than_long_ones():
    # A win at step 20, a quick loss, a draw and a time-out. The rewards are large throughout.
    endings = "env.kwargs.endings=[[20,1],[2,0],[3,0],[99,1]] env.kwargs.reward=50 env.max_steps=25"
    program = program_of("algo=vdn", toy("Counter"), SMALL, endings, "eval.episodes=4000")
    first, again, later = (
        program.evaluate(program.init().weights.average, np.int32([when])) for when in (0, 0, 1)
    )
    np.testing.assert_array_equal(first.won, first.length == 20)
    lengths, counts = np.unique(first.length, return_counts=True)
    assert lengths.tolist() == [2, 3, 20, 25]
    assert counts / 4000 == pytest.approx([0.25] * 4, abs=0.03)
    np.testing.assert_array_equal(first.length, again.length)
    assert np.mean(first.length == later.length) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("members", "parts", "cores", "mesh"),
    [
        (1, 2, 2, (1, 2)),
        (2, 2, 2, (2, 1)),
        (3, 2, 2, (1, 2)),
        (3, 1, 2, (3, 1)),
        (4, 2, 8, (4, 2)),
        (16, 2, 4, (4, 1)),
        (1, 1, 8, (1, 1)),
    ],
)
def test_members_and_parts_fill_the_cores(members, parts, cores, mesh):
    assert devices.layout(members, parts, devices.cpu_device_count(members, parts, cores)) == mesh


def test_the_users_own_xla_flags_win(monkeypatch):
    mesh = three_seeds().mesh
    assert "xla_cpu_prefer_vector_width" in devices.compiler_options(mesh)
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_prefer_vector_width=128")
    assert "xla_cpu_prefer_vector_width" not in devices.compiler_options(mesh)


@pytest.mark.slow
def test_another_seed_and_rate_find_their_programs_in_the_users_cache(tmp_path):
    at_home = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    at_home |= {"XDG_CACHE_HOME": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    job, kept = [*SMALL.split(), "algo=vdn", "env.map=3m", "total_steps=100"], []
    for name, more in {"first": [], "second": ["seed=4", "lr=1e-4"]}.items():
        run("train", *job, *more, f"run_dir={tmp_path / name}", env=at_home)
        kept.append(sorted(path.name for path in (tmp_path / "jaxlsvq").glob("*-cache")))
    assert kept[0] == kept[1]
    assert any("chunk" in name for name in kept[0])
    assert not (tmp_path / "jaxlsvq").stat().st_mode & 0o077


def test_the_main_job_lowers_for_accelerators():
    assert_lowers_for_accelerators(program_of("+experiment=smax_mmm2", SMALL))


@pytest.mark.parametrize(
    ("limit", "cuts"), [(59, [59]), (101, [33, 67, 101]), (1000, [37, 111, 333, 666, 1000])]
)
def test_a_long_limit_has_short_cuts(limit, cuts):
    settings = f"algo=vdn rollout.window=null env.max_steps={limit}"
    assert program_of(toy("Counter"), SMALL, settings).trainer.cuts == cuts
