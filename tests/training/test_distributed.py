"""Real processes: replicas, workers on loopback, and signals."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import tensorflow as tf

from tests.support import ROOT, python
from tests.training.jobs import experiment_file, overrides


def test_two_replicas_update_as_one(records, tmp_path):
    result = python("-m", "tests.training.two_replicas", records, tmp_path, cwd=ROOT)
    assert result.returncode == 0, result.stderr[-2000:]


def start(records, folder, steps, **environment):
    settings = overrides(records, trainer={"train_steps": steps, "checkpoint_interval": 2})
    command = [sys.executable, "-m", "deeplab_matting", "train", f"--model_dir={folder}"]
    command += [f"--config_file={experiment_file('model2')}", f"--params_override={settings}"]
    command.append("--mode=train")
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=os.environ | environment, **output)


def saved_step(folder):
    latest = tf.train.latest_checkpoint(str(folder))
    return int(latest.rsplit("-", 1)[1]) if latest else 0


def wait_for_checkpoint(folder, after, processes):
    deadline = time.monotonic() + 300
    while saved_step(folder) <= after:
        assert all(p.poll() is None for p in processes), [
            p.communicate(timeout=60)[0] for p in processes
        ]
        assert time.monotonic() < deadline
        time.sleep(0.1)


def start_workers(records, folder):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    tasks = [{"cluster": cluster, "task": {"type": "worker", "index": index}} for index in (0, 1)]
    return [start(records, folder, 100_000, TF_CONFIG=json.dumps(task)) for task in tasks]


def test_two_workers_resume_after_kill_and_save_on_sigterm(records, tmp_path):
    workers = start_workers(records, tmp_path)
    try:
        wait_for_checkpoint(tmp_path, 2, workers)
        for worker in workers:
            worker.kill()
            worker.communicate()
        killed_at = saved_step(tmp_path)

        workers = start_workers(records, tmp_path)
        wait_for_checkpoint(tmp_path, killed_at, workers)
        workers[1].send_signal(signal.SIGTERM)
        logs = [worker.communicate(timeout=120)[0] for worker in workers]
    finally:
        for worker in workers:
            worker.kill()
    for worker, log in zip(workers, logs, strict=True):
        assert f"Resuming from step {killed_at}." in log
        assert f"Saved step {saved_step(tmp_path)} of" in log
        assert worker.returncode == 128 + signal.SIGTERM
