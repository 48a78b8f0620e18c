"""wandb in offline mode and TensorBoard, by reading back what they wrote."""

import json
import os
import re
import struct
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import SMALL, read_metrics, run
from PIL import Image

from jaxlsvq.runs.tracker import PANELS

JOB = (
    *f"{SMALL} env.map=3m env.max_steps=20 num_seeds=2 log.every=100".split(),
    *("wandb.mode=offline", "log.tensorboard=true"),
)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """A run that was resumed on fewer devices."""
    folder = tmp_path_factory.mktemp("tracked") / "run"
    run("train", *JOB, "total_steps=200", f"run_dir={folder}")
    run("train", *JOB, "total_steps=400", f"run_dir={folder}", env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"})
    return folder


def wandb_records(path):
    """A .wandb file is a 7-byte header and a LevelDB log, whose records may span its 32 KiB blocks."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, position, pieces = path.read_bytes(), 7, b""
    while position + 7 <= len(data):
        length, kind = struct.unpack_from("<HB", data, position + 4)
        pieces += data[position + 7 : position + 7 + length]
        position += 7 + length
        position += -position % 32_768 if -position % 32_768 < 7 else 0
        if kind in (1, 4):
            yield Record.FromString(pieces)
            pieces = b""


def named(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_each_member_is_one_grouped_wandb_run_with_its_config_and_lines(resumed):
    run_id, lines = json.loads((resumed / "run.json").read_text())["id"], read_metrics(resumed)
    for member in (0, 1):
        paths = sorted(resumed.glob(f"wandb/offline-run-*/run-{run_id}-{member}.wandb"))
        records = [record for path in paths for record in wandb_records(path)]
        assert {record.run.run_group for record in records} == {"", "run"}
        assert {record.metric.step_metric for record in records} == {"", "env_steps"}
        config = named(item for record in records for item in record.run.config.update)
        assert (config["seed"], config["study"], config["algo"]["name"]) == (member, "run", "lsvq_qmix")
        logged = [row for row in (named(record.history.item) for record in records) if "member" in row]
        own = [line for line in lines if line["member"] == member]
        assert [{name: row[name] for name in line} for row, line in zip(logged, own, strict=True)] == own


def test_wandb_gets_the_final_episode_and_the_scores(resumed):
    files = sorted(resumed.glob("wandb/offline-run-*-0"))[-1] / "files" / "media"
    (film,), (table,) = files.glob("videos/episode*.gif"), files.glob("table/scores*.json")
    with Image.open(film) as image:
        assert image.n_frames > 2
    scores = json.loads(table.read_text())
    column = scores["columns"].index("eval/return")
    last = {line["member"]: line["eval/return"] for line in read_metrics(resumed) if "eval/return" in line}
    assert [row[column] for row in scores["data"]] == [last[0], last[1]]


@pytest.fixture
def service(tmp_path):
    """A stand-in for wandb's server: the variables that lead to it, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            view = {"view": {"id": "1", "name": "nw-saved-v"}}
            viewer = {"id": "1", "entity": "team", "username": "team", "teams": {"edges": []}}
            body = json.dumps({"data": {"upsertView": view, "viewer": viewer}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        nobody = {
            name: value for name, value in os.environ.items() if not name.startswith(("WANDB", "NETRC"))
        }
        yield (
            nobody | {"HOME": str(tmp_path), "WANDB_BASE_URL": f"http://127.0.0.1:{server.server_port}"},
            requests,
        )
        server.shutdown()


def test_the_dashboard_command_saves_a_workspace_of_what_runs_log(resumed, service):
    variables, requests = service
    assert "wandb login" in run("dashboard", "team", status=1, env=variables, stdin=subprocess.DEVNULL).stderr
    address = run("dashboard", "team", "study", env=variables | {"WANDB_API_KEY": "0" * 40}).stdout
    assert address.strip().endswith("/team/study?nw=saved")
    (saved,) = (json.loads(each)["variables"] for each in requests if b"upsertView" in each)
    logged = {name for line in read_metrics(resumed) for name in line}
    for name in (name for names in PANELS.values() for name in names):
        assert json.dumps(name) in saved["spec"]
        assert any(re.match(name, each) for each in logged), name
    assert all(f'"{word}' in saved["spec"] for word in ("env_steps", "study", "episode", "scores", "median"))


def test_tensorboard_has_each_members_curve_and_drops_what_a_resume_rewrites(resumed):
    from tensorboardX.proto.event_pb2 import Event

    events = []
    for path in sorted((resumed / "tensorboard" / "seed1").iterdir()):
        data = path.read_bytes()
        while data:
            (length,) = struct.unpack_from("<Q", data)
            events.append(Event.FromString(data[12 : 12 + length]))
            data = data[16 + length :]
    own = [line for line in read_metrics(resumed) if line["member"] == 1 and "loss/td" in line]
    points = [
        (event.step, each.simple_value)
        for event in events
        for each in event.summary.value
        if each.tag == "loss/td"
    ]
    assert points == [(line["env_steps"], pytest.approx(line["loss/td"])) for line in own]
    first_end = next(line["env_steps"] for line in own if "eval/return" in line)
    assert [event.step for event in events if event.HasField("session_log")] == [1, first_end + 1]
