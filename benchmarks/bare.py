"""Step a simulator's own library at random, with no adapter, and print its steps a second.

Usage: python -m benchmarks.bare NAME COPIES SECONDS. When ready it prints a line, and waits for one.
"""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np


def hopper(rng: np.random.Generator) -> Iterator[None]:
    from gymnasium_robotics import mamujoco_v1

    env = mamujoco_v1.parallel_env("Hopper", "3x1", 1)
    while True:
        env.reset()
        while env.agents:
            yield
            over = env.step(dict(zip(env.agents, rng.uniform(-1, 1, (3, 1)), strict=True)))[2:4]
            if any(flags["agent_0"] for flags in over):
                break


def football(rng: np.random.Generator) -> Iterator[None]:
    """With the adapter's limit and early stop, so that resets are as frequent."""
    from gfootball.env import create_environment

    env = create_environment(
        "academy_3_vs_1_with_keeper", representation="raw", number_of_left_players_agent_controls=3
    )
    while True:
        env.reset()
        for _ in range(150):
            yield
            (pitch, *_), _, done, _ = env.step(rng.integers(19, size=3).tolist())
            if done or min(pitch["ball"][0], *pitch["left_team"][1:, 0]) < 0:
                break


PLAYERS: dict[str, Callable[[np.random.Generator], Iterator[None]]] = {"hopper": hopper, "football": football}


def main(name: str, copies: str, seconds: str) -> None:
    players = [PLAYERS[name](np.random.default_rng(copy)) for copy in range(int(copies))]
    for player in players:
        next(player)
    print(flush=True)
    input()
    began = time.monotonic()
    for steps, player in enumerate(cycle(players), 1):
        next(player)
        if (elapsed := time.monotonic() - began) > float(seconds):
            print(steps / elapsed)
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
