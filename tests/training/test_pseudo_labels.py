"""Whole runs that label audio, and that learn from labels or from a saved model."""

import json
import logging
import re

import numpy as np
import pytest
import soundfile
import soxr
from helpers.builders import read_samples, write_corpus
from helpers.environment import HOME, QUICK, SAMPLE, run_cli

import senone
from senone.corpus import read_corpus
from senone.labelling import teacher

TRAIN = read_corpus(SAMPLE / "train.jsonl")
SMALL = QUICK | {"network.width": 96}


def wer(model, corpus=SAMPLE / "test.jsonl"):
    return senone.Recognizer(model).evaluate(corpus).wer


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Five speakers with transcripts, and the others as a folder of audio."""
    folder = tmp_path_factory.mktemp("parts")
    write_corpus(folder / "rest", TRAIN[60::2])
    (folder / "rest" / "corpus.jsonl").rename(folder / "rest.jsonl")
    return write_corpus(folder / "few", TRAIN[:60]), folder / "rest"


def test_untranscribed_audio_gives_a_better_model(parts, caplog):
    caplog.set_level(logging.INFO, "senone")
    settings = SMALL | {"finetune.passes": 20}
    alone = senone.train(parts[0], settings=settings)
    taught = senone.train(parts[0], untranscribed=parts[1], settings=settings)
    assert re.search(r"Machine labels: of 0.09 hours, 0.0\d are in confident", caplog.text)
    assert taught.provenance.machine_seconds > 60
    assert wer(taught) < 0.8 * wer(alone)


def test_label_writes_a_manifest_that_training_filters(model_path, parts, tmp_path, caplog):
    caplog.set_level(logging.INFO, "senone")
    done = run_cli("label", model_path, parts[1], "-o", output := tmp_path / "new" / "labels.jsonl")
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    assert {row["machine"] for row in rows} == {"sample.senone"}
    assert all(row["text"].split() == [word["word"] for word in row["words"]] for row in rows)
    for row in rows[:40]:
        row["confidence"] = 0.2
    for row in rows[40:80]:
        row["text"], row["words"] = "hello mister smith how is the weather", []
    for row in rows[80:]:
        row["words"][0]["confidence"] = 0.1
    output.write_text("\n".join(map(json.dumps, rows)))
    settings = {"finetune.passes": 1, "multitask.method": "heads"}
    model = senone.train([parts[0], output], init=model_path, settings=settings)
    trusted = sum(
        row["duration"] - row["words"][0]["end"] + row["words"][0]["start"] for row in rows[80:]
    )
    assert 0.75 < model.provenance.machine_seconds / trusted < 1.08
    assert "smith" not in model.lm.vocabulary


def test_a_model_adapts_to_another_microphone_with_or_without_transcripts(
    model_path, tmp_path, caplog
):
    def muffled(name, utterances):
        manifest = write_corpus(tmp_path / name, utterances)
        for path in manifest.parent.glob("*.wav"):
            narrow = soxr.resample(soxr.resample(read_samples(path), 16000, 4500), 4500, 16000)
            soundfile.write(path, narrow, 16000)
        return manifest

    train, test = muffled("train", TRAIN[::3]), muffled("test", read_corpus(SAMPLE / "test.jsonl"))
    before, settings = wer(model_path, test), {"finetune.passes": 8}
    adapted = senone.train(train, init=model_path, settings=settings)
    assert adapted.network.widths == senone.load(model_path).network.widths
    assert wer(adapted, test) < 0.8 * before
    assert (
        wer(senone.train(init=model_path, untranscribed=train, settings=settings), test)
        < 0.9 * before
    )
    assert "no transcribed speech is held out" in caplog.text


def test_training_that_makes_things_worse_is_undone(model_path, parts, caplog):
    settings = {
        "finetune.passes": 2,
        "finetune.learning_rate": 10,
        "adapt.learning_rate": 10,
        "multitask.rounds": 1,
    }
    model = senone.train(parts[0], init=model_path, untranscribed=parts[1], settings=settings)
    assert caplog.text.count("made the held-out WER worse") == 2
    assert model.sounds_like(senone.load(model_path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"network.width": 64}}, "network.width is 128 in the model"),
        ({"recipe": "tiny"}, "cannot change"),
        ({"grammar": HOME}, "only the labelling"),
    ],
)
def test_what_cannot_be_continued(model_path, parts, options, message):
    with pytest.raises(senone.SenoneError, match=message):
        senone.train(parts[0], init=model_path, **options)


def test_long_audio_is_cut_at_pauses_and_an_interrupted_run_resumes(
    model_path, spoken, tmp_path, monkeypatch
):
    parts = [part for _, own in spoken[:60] for part in (own, np.zeros(6000, np.int16))]
    soundfile.write(
        tmp_path / "long.wav", np.concatenate([*parts, np.zeros(60 * 16000, np.int16)]), 16000
    )
    whole = senone.label(model_path, tmp_path / "long.wav", tmp_path / "whole.jsonl")
    assert max(row["duration"] for row in whole) <= 25
    assert whole[-1]["text"] == ""
    heard = " ".join(row["text"] for row in whole)
    assert senone.score([(" ".join(text for text, _ in spoken[:60]), heard)]).wer < 15
    calls, call = [], teacher.OwnTeacher.__call__

    def interrupted(self, pieces):
        calls.append(len(calls))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return call(self, pieces)

    monkeypatch.setattr(teacher.OwnTeacher, "__call__", interrupted)
    monkeypatch.setattr(teacher.OwnTeacher, "batch_size", 1)
    with pytest.raises(KeyboardInterrupt):
        senone.label(model_path, tmp_path / "long.wav", tmp_path / "resumed.jsonl")
    with (tmp_path / ".resumed.jsonl.unfinished").open("a") as journal:
        journal.write('\n["half a li')
    senone.label(model_path, tmp_path / "long.wav", tmp_path / "resumed.jsonl")
    assert len(calls) == len(whole) + 1
    assert (tmp_path / "resumed.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()
    assert {path.name for path in tmp_path.glob(".*")} == {".senone-outputs"}


def test_label_does_not_replace_human_transcripts(model_path, parts):
    with pytest.raises(senone.SenoneError, match="is one of the inputs"):
        senone.label(model_path, parts[0], parts[0])
