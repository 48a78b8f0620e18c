"""Google Research Football's academy, with the LSVQ paper's observations, reward and early stop."""

from __future__ import annotations

import importlib
import io
import random
import sys
import warnings
from contextlib import redirect_stderr
from importlib.metadata import version
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

from jaxlsvq.host.simulator import Description, Moment, Simulator

# gym prints that it is unmaintained, and warns of the old interface that football needs.
with redirect_stderr(io.StringIO()):
    from gfootball.env.config import Config
    from gfootball.env.football_env_core import FootballEnvCore
    from gfootball_engine import e_PlayerRole
warnings.filterwarnings("ignore", category=DeprecationWarning, module="gym")

TEAMS = {"3_vs_1_with_keeper": (3, 2), "pass_and_shoot_with_keeper": (2, 2), "corner": (4, 3)}
"""The agents, and the opponents that they observe."""

ACTIONS = 19
LIMIT = 150
GOAL_REWARD = APPROACH_REWARD = 10


class Football(Simulator):
    """The engine hands control from player to player.

    With `players="controlled"` an agent observes the player that its action will move, who is never the
    goalkeeper. With `"last"` the agents observe the last players of the team sheet, whoever they move.

    The library's Gym wrapper copies the pitch for every player, twice a step, so we drive the core within it.
    """

    def __init__(self, scenario: str, players: str, max_steps: int | None) -> None:
        (self.agents, self.opponents), self.follows = TEAMS[scenario], players == "controlled"
        level, self.max_steps = f"academy_{scenario}", max_steps or LIMIT
        options = {
            "level": _with_automatic_keeper(level) if self.follows else level,
            "players": [f"agent:left_players={self.agents}"],
            # Otherwise each copy tosses a coin for this once, before any seed.
            "reverse_team_processing": False,
        }
        self.env = FootballEnvCore(Config(options))
        self.legal, self.alive = np.ones((self.agents, ACTIONS), bool), np.ones(self.agents, bool)
        self.mates = np.nonzero(~np.eye(self.agents, dtype=bool))[1].reshape(self.agents, -1)
        self.distance = 0.0

    def describe(self) -> Description:
        size = 4 * (self.agents + self.opponents) + 6
        return Description(
            self.agents, ACTIONS, size, size, self.max_steps, f"gfootball-{version('gfootball')}"
        )

    def reset(self, seed: int) -> Moment:
        random.seed(seed)  # The engine's seed is drawn from here.
        self.env.reset()
        return self._look(self.env.observation())

    def step(self, action: np.ndarray) -> Moment:
        pitch, goals, done, _ = self.env.step(action.tolist())
        before, moment, scored = self.distance, self._look(pitch), goals > 0
        # After a goal the ball is already back on the centre spot.
        reward = GOAL_REWARD if scored else APPROACH_REWARD * (before - self.distance)
        in_own_half = min(pitch["ball"][0], *pitch["left_team"][self._team(pitch), 0]) < 0
        return moment._replace(reward=reward, terminated=done or in_own_half, won=scored)

    def close(self) -> None:
        self.env.close()

    def _team(self, pitch: dict[str, Any]) -> list[int]:
        return pitch["left_agent_controlled_player"] if self.follows else list(range(-self.agents, 0))

    def _look(self, pitch: dict[str, Any]) -> Moment:
        team, count = self._team(pitch), self.agents
        ours, our_motion = pitch["left_team"][team], pitch["left_team_direction"][team]
        theirs, their_motion = (
            pitch[name][: self.opponents] for name in ("right_team", "right_team_direction")
        )
        ball, ball_motion = pitch["ball"], pitch["ball_direction"]
        self.distance = float(np.hypot(1 - ball[0], ball[1]))
        relative = (
            ours,
            ours[self.mates] - ours[:, None],
            our_motion,
            our_motion[self.mates],
            theirs - ours[:, None],
            [their_motion] * count,
            ball[:2] - ours,
            [[ball[2], *ball_motion]] * count,
        )
        obs = np.concatenate([np.reshape(part, (count, -1)) for part in relative], axis=1)
        state = np.concatenate([ours, our_motion, theirs, their_motion, ball, ball_motion], axis=None)
        return Moment(obs, self.legal, state, self.alive)


def _with_automatic_keeper(level: str) -> str:
    """Register a copy of the scenario in which no goalkeeper can be controlled, and return its name."""
    original = importlib.import_module(f"gfootball.scenarios.{level}")

    def build_scenario(builder: Any) -> None:
        add = builder.AddPlayer

        def add_player(x: float, y: float, role: Any) -> None:
            add(x, y, role, controllable=role != e_PlayerRole.e_PlayerRole_GK)

        with mock.patch.object(builder, "AddPlayer", add_player):
            original.build_scenario(builder)

    copy = sys.modules[f"{original.__name__}_outfield"] = ModuleType(f"{original.__name__}_outfield")
    vars(copy)["build_scenario"] = build_scenario
    return f"{level}_outfield"
