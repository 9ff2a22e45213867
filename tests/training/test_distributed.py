"""Training in two processes on the loopback interface, against training in one."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers.builders import write_corpus
from helpers.environment import QUICK, ROOT, SAMPLE

import senone
from senone.corpus import read_corpus

TRAIN = read_corpus(SAMPLE / "train.jsonl")
TINY = {"finetune.passes": 30, "network.layers": 2, "network.width": 48, "held_out": 0}


def torchrun(
    *arguments, layout=("--nproc-per-node=2", "--rdzv-endpoint=127.0.0.1:0"), **environment
):
    command = [sys.executable, "-m", "torch.distributed.run", *layout]
    command += ["--rdzv-backend=c10d", "--local-addr=127.0.0.1"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    return subprocess.Popen(
        [*command, *map(str, arguments)],
        env=os.environ
        | loopback
        | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def two_machines():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return "--nnodes=2", f"--rdzv-endpoint=127.0.0.1:{probe.getsockname()[1]}"


def finish(process):
    output, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages
    return output, messages


def options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    for name, utterances in (("transcribed", TRAIN[::10]), ("more", TRAIN[1::30])):
        (folder / name).mkdir()
        write_corpus(folder / name, utterances)
    finish(torchrun(ROOT / "tests" / "training" / "distributed_check.py", folder))
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


def test_two_processes_make_the_updates_of_one(reports):
    for report in reports:
        for name in ("network", "rbm"):
            assert report[name]["moved"] > 1e-3
            assert report[name]["apart"] < 1e-6


@pytest.mark.parametrize("run", ["heads", "rbm"])
def test_every_stage_is_divided_and_all_end_with_one_model(reports, run):
    first, second = (report[run + " run"] for report in reports)
    assert first["model"] == second["model"]
    assert first["calls"].keys() == second["calls"].keys() >= {"read", "gmm", "fit", "examples"}
    for job, count in first["calls"].items():
        assert count == pytest.approx(second["calls"][job], rel=0.2, abs=8), job
    assert first["calls"]["read"] + second["calls"]["read"] == first["files"]


def test_different_inputs_are_refused(reports):
    for report in reports:
        assert "different versions or settings" in report["seed"]
        assert "different inputs" in report["inputs"]


def test_a_task_with_no_batch_stays_as_it_is(reports):
    assert [report["idle"] for report in reports] == [[False, True]] * 2


def test_results_of_any_size_come_in_order(reports):
    assert [report["lengths"] for report in reports] == [[n * n % 31 for n in range(41)]] * 2


def test_the_command_is_as_accurate_in_two_processes(tmp_path, recognizer):
    path = tmp_path / "two.senone"
    run = torchrun("-m", "senone", "train", SAMPLE / "train.jsonl", "-o", path, *options(QUICK))
    output, messages = finish(run)
    assert output.count("Wrote") == messages.count("Monophones") == 1
    one, two = recognizer.model, senone.load(path)
    np.testing.assert_array_equal(one.tree.nodes, two.tree.nodes)
    errors = [senone.Recognizer(own).evaluate(SAMPLE / "test.jsonl").wer for own in (one, two)]
    assert errors[1] < errors[0] + 5


def test_a_missing_corpus_on_one_machine_stops_the_other(tmp_path):
    layout = two_machines()
    machines = [
        torchrun("-m", "senone", "train", corpus, "-o", tmp_path / "m.senone", layout=layout)
        for corpus in (SAMPLE / "train.jsonl", tmp_path / "missing.jsonl")
    ]
    try:
        whole, lacking = (machine.communicate(timeout=120)[1] for machine in machines)
    finally:
        for machine in machines:
            machine.terminate()
    assert "Lost contact" in whole
    assert f"error: {tmp_path / 'missing.jsonl'}" in lacking


def test_a_restarted_process_does_not_dial_a_dead_one(tmp_path):
    """With torch's own way of joining, it does whenever it is the first to come back."""
    (script := tmp_path / "late.py").write_text(
        "import os, time\n"
        "from senone.training.distributed import joined\n"
        "restarts = int(os.environ['TORCHELASTIC_RESTART_COUNT'])\n"
        "time.sleep(2 * (restarts == int(os.environ['RANK']) + 1))\n"
        "with joined() as (group, _):\n"
        "    print(group.total(restarts), flush=True)\n"
        "    os._exit(restarts < 2)\n"
    )
    output, _ = finish(torchrun("--max-restarts=2", script))
    assert ("[2.0]" in output, output.count("[4.0]")) == (True, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the processes in /proc")
def test_a_killed_process_is_restarted_and_the_run_resumes(tmp_path):
    corpus = write_corpus(tmp_path, TRAIN[::12])
    script = tmp_path / "eager.py"
    script.write_text(
        "from senone.training import checkpoints\n"
        "checkpoints._SECONDS_BETWEEN_SAVES = 0\n"
        "import senone.__main__\n"
    )

    def start(name):
        """Two machines, each with its own torchrun and its own cache."""
        arguments = script, "train", corpus, "-o", tmp_path / name, *options(TINY)
        layout = *two_machines(), "--max-restarts=3"
        return [torchrun(*arguments, layout=layout, SENONE_CACHE=str(tmp_path / m)) for m in "ab"]

    for machine in start("unbroken.senone"):
        finish(machine)
    machines = start("resumed.senone")
    while not list(tmp_path.glob("b/training/*/Fine-tuning")):
        assert machines[1].poll() is None
        time.sleep(0.01)
    launcher = machines[1].pid
    (worker,) = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    os.kill(int(worker), signal.SIGKILL)
    shutil.rmtree(tmp_path / "b", ignore_errors=True)  # As if that machine had been replaced.
    assert "Resuming" in "".join(finish(machine)[1] for machine in machines)
    assert (tmp_path / "resumed.senone").read_bytes() == (tmp_path / "unbroken.senone").read_bytes()
