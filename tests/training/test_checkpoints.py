"""Training that is killed, that runs out of disk, or that runs twice at once."""

import errno
import logging
import os
import subprocess
import sys
import time

import pytest
import soundfile
from helpers.builders import read_samples, write_corpus
from helpers.environment import SAMPLE

import senone
from senone.base import files
from senone.corpus import read_corpus
from senone.training import checkpoints
from senone.training.nnet import loop

TRAIN = read_corpus(SAMPLE / "train.jsonl")
SETTINGS = {
    "finetune.passes": 4,
    "network.layers": 2,
    "network.width": 48,
    "filter.utterance": 0,
    "filter.word": 0,
}


@pytest.fixture(autouse=True)
def _save_every_pass(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setenv("SENONE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), TRAIN[::12])


def count_passes(monkeypatch, stop_every=0):
    passes, run_pass = [], loop.Trainer.run_pass

    def counted(*arguments):
        result = run_pass(*arguments)
        passes.append(result)
        if stop_every and len(passes) % stop_every == 0:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(loop.Trainer, "run_pass", counted)
    return passes


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_stopping_in_every_stage_ends_with_the_same_model(corpus, tmp_path, monkeypatch, recipe):
    settings = (
        SETTINGS | {"pretrain.method": "rbm+discriminative", "rbm.passes": 1}
        if recipe == "classic"
        else SETTINGS
    )
    options = {
        "recipe": recipe,
        "settings": settings | {"multitask.rounds": 1},
        "machine_labels": SAMPLE / "test.jsonl",
    }
    with monkeypatch.context() as patch:
        unbroken = count_passes(patch)
        senone.train(corpus, tmp_path / "unbroken.senone", **options)
    passes, stops = count_passes(monkeypatch, stop_every=4), 0
    while not (tmp_path / "resumed.senone").exists():
        try:
            senone.train(corpus, tmp_path / "resumed.senone", **options)
        except KeyboardInterrupt:
            stops += 1
    assert (tmp_path / "resumed.senone").read_bytes() == (tmp_path / "unbroken.senone").read_bytes()
    assert stops >= 3
    assert len(passes) == len(unbroken) + stops
    assert not list(tmp_path.glob("cache/training/*"))


@pytest.mark.parametrize("change", ["setting", "seed", "audio", "text"])
def test_a_change_reuses_no_stale_pass(tmp_path, monkeypatch, change):
    manifest = write_corpus(tmp_path, TRAIN[:4])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        count_passes(patch, stop_every=5)
        senone.train(manifest, settings=SETTINGS)
    if change == "audio":
        soundfile.write(tmp_path / "0.wav", read_samples(tmp_path / "0.wav") // 2, 16000)
    if change == "text":
        manifest.write_text(manifest.read_text().replace('"text": "', '"text": "a ', 1))
    passes = count_passes(monkeypatch)
    settings = SETTINGS | ({"augment.noise": 0.4} if change == "setting" else {})
    senone.train(manifest, settings=settings, seed=int(change == "seed"))
    assert len(passes) == 6


def test_a_full_disk(corpus, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "senone")
    senone.train(corpus, tmp_path / "unbroken.senone", settings=SETTINGS)
    syncs = iter(range(4))

    def fill_up(_):
        if next(syncs, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", fill_up)
        with pytest.raises(senone.SenoneError, match="No space left"):
            senone.train(corpus, tmp_path / "resumed.senone", settings=SETTINGS)
    assert "without saving progress" in caplog.text
    damaged = next(tmp_path.glob("cache/training/*/Growth 2"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    senone.train(corpus, tmp_path / "resumed.senone", settings=SETTINGS)
    assert "Resuming" in caplog.text
    assert (tmp_path / "resumed.senone").read_bytes() == (tmp_path / "unbroken.senone").read_bytes()


def test_a_kill_and_then_two_runs_at_once(corpus, tmp_path):
    def start(name, cache="cache"):
        prelude = "from senone.training import checkpoints as c; c._SECONDS_BETWEEN_SAVES = 0"
        settings = [
            f"--set={key}={value}" for key, value in (SETTINGS | {"finetune.passes": 20}).items()
        ]
        command = [
            sys.executable,
            "-c",
            f"{prelude}; import senone.__main__",
            "train",
            corpus,
            "-o",
            tmp_path / name,
        ]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "SENONE_CACHE": str(tmp_path / cache)}
        return subprocess.Popen(
            [*command, *settings], env=environment, stderr=subprocess.PIPE, text=True
        )

    unbroken, killed = start("unbroken.senone", "other"), start("m.senone")
    while not list(tmp_path.glob("cache/training/*/Fine-tuning")):
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    killed.communicate()
    runs = start("m.senone"), start("m.senone"), unbroken
    messages = [run.communicate()[1] for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0], messages
    assert "Resuming" in messages[0] + messages[1]
    assert (tmp_path / "m.senone").read_bytes() == (tmp_path / "unbroken.senone").read_bytes()
