"""Bytes of replay for each stored step of 27m_vs_30m: ours against JaxMARL's QMIX."""

from benchmarks.common import parser, peer_lines, record
from jaxlsvq.ops.trees import size_in_bytes
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program

MAP = "27m_vs_30m"


def main() -> None:
    checkout = parser(__doc__, peer=True).parse_args().jaxmarl
    program = Program(compose_settings([f"env.map={MAP}"]))
    state = program.chunk(program.init(), goal=20_000, most_rollouts=1000)
    # Rows that only hold a final observation are no steps, so count the real ones.
    real_share = int(state.env_steps[0]) / (
        int(state.rollouts[0]) * program.settings.rollout.envs * program.trainer.length
    )
    ours = size_in_bytes(state.ring) / (real_share * state.ring.valid.size)
    (peer,) = peer_lines(checkout, "qmix_replay", {"MAP_NAME": MAP})
    theirs = peer["bytes"] / peer["steps"]
    record(
        "replay_size",
        {"bytes_per_step": {"jaxlsvq": ours, "jaxmarl": theirs}, "times_smaller": theirs / ours},
    )


if __name__ == "__main__":
    main()
