"""Steps/s and seconds to 80% wins on 2s3z with 1, 8 and 64 members, beside JaxMARL's IPPO, with a profile."""

import subprocess
import sys

from benchmarks.common import parser, record_row
from benchmarks.race import PEERS, ours, theirs, to_goal

MAP = "2s3z"


def main() -> None:
    arguments = parser(__doc__, peer=True)
    arguments.add_argument("--members", type=int, nargs="+", default=(1, 8, 64))
    arguments.add_argument("--peers", nargs="+", choices=PEERS, default=["retuned", "shipped"])
    arguments.add_argument("--cap", type=float, default=3, help="stop a peer at this multiple of our time")
    options = arguments.parse_args()
    for members in options.members:
        row = {"jaxlsvq": to_goal(ours(MAP, 0, members))}
        for peer in options.peers:
            points = theirs(options.jaxmarl, peer, MAP, 0, members)
            row[peer] = to_goal(points, options.cap * row["jaxlsvq"]["seconds"])
        record_row("accelerator", f"{members} member(s)", row)
    profiled = f"env.map={MAP}", f"num_seeds={options.members[-1]}"
    subprocess.run([sys.executable, "-m", "benchmarks.operations", *profiled], check=True)


if __name__ == "__main__":
    main()
