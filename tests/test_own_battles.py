"""Battles that users name or describe in a file."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SMALL, run, settings_of, words

from jaxlsvq.envs import make_env
from jaxlsvq.envs.battle.maps import MAPS, STOP
from jaxlsvq.errors import UserError

AMBUSH = """\
figures: game
allies: {knight: 2, marine: 2, medivac: 1}
enemies: {zergling: 3, stalker: 1}
units:
  knight: {like: zealot, health: 200}
  marine: {damage: 7}
max_steps: 30
ally_start: [3, 3]
enemy_start: [13, 3]
terrain: |
  ................
  ................
  .......##.......
  .......##.......
  .......##.......
  .......##.......
  .......##.......
"""
DUEL = "allies: {marine: 1}\nenemies: {marine: 1}\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "battle.yaml").write_bytes(text.encode(encoding))
        return f"env.map={tmp_path / 'battle.yaml'}"

    return save


def teams(settings):
    battle = make_env(settings_of(settings).env).map
    return ["".join(battle.roster[kind].name[0] for kind in team) for team in (battle.allies, battle.enemies)]


def idle(env, steps):
    """The units after some steps in which the agents stand still."""

    def step(state, noise):
        return env.step(state, jnp.full((len(noise), env.spec.agents), STOP), noise)[0], None

    noise = words(0, steps + 1, 8, env.spec.noise_size)
    return jax.jit(lambda noise: jax.lax.scan(step, env.reset(noise[0]), noise[1:])[0].units)(noise)


def test_names():
    assert teams("env.map=7m_vs_9m") == ["m" * 7, "m" * 9]
    assert teams("env.map=2S4Z_vs_4z3s") == ["sszzzz", "ssszzzz"]
    assert teams("env.map=1h2zg1mr") == ["mzzh", "mzzh"]
    assert make_env(settings_of("env.map=3z2s").env).map == MAPS["2s3z"]
    assert settings_of("env.map=Corridor") == settings_of("env.map=corridor")


def test_the_largest_teams_survive_their_start():
    assert idle(make_env(settings_of("env.map=100s_vs_100zg").env), 1).alive[:, :100].all()


def test_a_file_sets_teams_figures_and_terrain(saved):
    env = make_env(settings_of(saved(AMBUSH)).env)
    knight, marine, *_ = env.map.roster
    assert teams(saved(AMBUSH)) == ["kkmmm", "szzz"]
    assert (knight.health, knight.shield, marine.damage, marine.health, env.spec.max_steps) == (
        200,
        50,
        7,
        45,
        30,
    )
    units = idle(env, 14)
    assert (units.x[:, 6:] < 7).all(), "the zerglings should have come over the wall's north end"
    assert (units.health[:, :5] + units.shield[:, :5]).sum(axis=1).max() < 2 * 250 + 2 * 45 + 150


def test_one_kind_of_unit_is_enough(saved):
    env = make_env(settings_of(saved(DUEL)).env)
    assert all(np.isfinite(part).all() for part in jax.jit(env.view)(idle(env, 1)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(saved, encoding):
    typed = (
        AMBUSH.replace("\n", "\r\n")
        .replace("200", "2e2")
        .replace("marine: 2", "Marine: 2")
        .replace("game", "Game")
        .replace("30", "030")
    )
    assert settings_of(saved(typed, encoding)) == settings_of(saved(AMBUSH))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("allies:", "alies:", r"env\.map\.allies needs a value.*Did you mean env\.map\.allies"),
        ("marine: 2", "marine: two", r"env\.map\.allies\.marine should be a number"),
        ("marine: 2", "marine: -2", r"env\.map\.allies\.marine=-2"),
        ("marine: 2", "marine: 1e9", r"env\.map\.allies has 1000000003 units.*1 to 100"),
        ("marine: 2", "marine: 2, marine: 3", "marine stands twice"),
        ("marine: 2", "marine: 2, Marine: 3", r"env\.map\.allies names a unit twice"),
        ("{zergling: 3, stalker: 1}", "[zergling]", r"env\.map\.enemies should have a unit's name"),
        ("{zergling: 3, stalker: 1}", "{medivac: 1}", r"env\.map\.enemies has only healers"),
        ("zergling", "zerling", r"env\.map\.enemies 'zerling'\. Did you mean zergling"),
        ("like: zealot", "like: zelot", r"env\.map\.units\.knight\.like 'zelot'\. Did you mean zealot"),
        ("health: 200", "helth: 200", r"env\.map\.units\.knight\.helth\. Did you mean health"),
        ("health: 200", "health: 0", r"env\.map\.units\.knight\.health=0"),
        ("health: 200", "speed: 15", r"env\.map\.units\.knight\.speed may be at most 20 radii"),
        ("  marine: {", "  marin: {", r"units\.marin, which is in neither"),
        ("game", "starcraft", r"env\.map\.figures 'starcraft'"),
        ("ally_start: [3, 3]\n", "", "has terrain, so it needs ally_start"),
        ("[3, 3]", "[3]", r"env\.map\.ally_start should be a point"),
        ("[3, 3]", "[3, 99]", r"env\.map\.ally_start=99"),
        ("[3, 3]", "[7, 3]", r"env\.map\.ally_start=\[7\.0, 3\.0\] puts part of the team in a wall"),
        ("max_steps: 30", "enemy_goal: [8, 1]", "no way from enemy_start to enemy_goal"),
        ("................", ".......##.......", "no way from enemy_start to ally_start"),
        ("|\n  ....", "|\n  ..x.", r"env\.map\.terrain has 'x' in row 1"),
        ("|\n  ....", "|\n  ...", r"env\.map\.terrain is ragged"),
        ("................", "." * 33, r"env\.map\.terrain"),
        ("max_steps: 30", "max_steps: [30", r"battle\.yaml is damaged"),
        (AMBUSH, "", "holds no settings"),
        (AMBUSH, DUEL + "ally_start: [3, 3]", "has ally_start but no terrain"),
        (
            AMBUSH,
            "allies: {marine: 50}\nenemies: {zealot: 1}\nunits: {marine: {radius: 1}}",
            "allies does not fit",
        ),
    ],
)
def test_a_wrong_file_is_refused_by_its_field(saved, old, new, message):
    assert old in AMBUSH
    with pytest.raises(UserError, match=message):
        make_env(settings_of(saved(AMBUSH.replace(old, new))).env)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("env.map=101m", "team of 101 units, and the most is 100"),
        ("env.map=3m_vs_60z60s", "team of 120 units"),
        (f"env.map={10**30}m", "the most is 100"),
        ("env.map=0m_vs_3m", "unknown env.map"),
        ("env.map=3x_vs_3m", "as in 2s4z_vs_3s4z"),
        ("env.map=7m_vs_9m env.engine=jaxmarl", "cannot run 7m_vs_9m"),
    ],
)
def test_a_wrong_name_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        make_env(settings_of(settings).env)


@pytest.mark.slow
def test_a_run_keeps_its_battle_and_notices_a_change_to_the_file(saved, run_dir, tmp_path):
    job = "algo=vdn", *SMALL.split(), "total_steps=100", f"run_dir={run_dir}"
    run("train", *job, saved(DUEL))
    assert (
        "env.map.enemies.marine (was 1, now 2)"
        in run("train", *job, saved(DUEL[:-3] + "2}"), status=1).stderr
    )
    (tmp_path / "battle.yaml").unlink()
    assert "battle.yaml" in run("train", *job, f"env.map={tmp_path / 'battle.yaml'}", status=1).stderr
    assert json.loads(run("evaluate", run_dir, "--json").stdout)["episodes"] == 6
