"""Whole training runs, on the kinds of corpus that people bring."""

import dataclasses
import json
import logging

import numpy as np
import pytest
import soundfile
from helpers.builders import read_samples, write_corpus
from helpers.environment import QUICK, SAMPLE

import senone
from senone.corpus import read_corpus
from senone.decoding.graph_cache import graph_of
from senone.training.data.dataset import Recording
from senone.training.data.split import hold_out

TRAIN, TEST = (read_corpus(SAMPLE / f"{part}.jsonl") for part in ("train", "test"))
BRIEF = QUICK | {"finetune.passes": 3}


def test_some_speakers_are_held_out_and_then_used(recognizer):
    provenance = recognizer.model.provenance
    assert provenance.utterances > 0.98 * len(TRAIN)  # A few may be taken for mistranscribed.
    assert provenance.speakers == 40
    assert 3 <= provenance.held_out.speakers <= 6
    assert provenance.held_out.integer_wer < min(provenance.held_out.float_wer + 4, 15)


@pytest.mark.parametrize(
    ("speaker_of", "speakers"),
    [(lambda n: n // 10, 1), (lambda n: n % 10, 0), (lambda n: n // 50, 0), (lambda n: None, 0)],
    ids=["ten speakers", "a folder for each word", "two speakers", "no names"],
)
def test_what_is_held_out(speaker_of, speakers):
    recordings = [
        Recording("", speaker_of(n), [f"w{n % 10}"], [], np.zeros(100)) for n in range(100)
    ]
    held, count = hold_out(recordings, 0.1, np.random.default_rng(0))
    assert (len(held), count) == (10, speakers)
    assert len({recordings[index].words[0] for index in held}) > 1


def test_a_narrow_band_corpus_with_no_speaker_names(tmp_path, caplog):
    manifest = write_corpus(tmp_path, TRAIN[::2], rate=8000, speakers=False)
    model = senone.train(manifest, settings=QUICK | {"finetune.passes": 20})
    assert model.front_end.sample_rate == 8000
    assert (model.provenance.speakers, model.provenance.held_out.speakers) == (0, 0)
    assert senone.Recognizer(model).evaluate(SAMPLE / "test.jsonl").wer < 15
    assert model.provenance.utterances > 0.98 * len(TRAIN[::2])
    assert [text for text in caplog.messages if "mistranscribed" not in text] == []


def test_a_folder_from_one_speaker_with_some_bad_files(tmp_path, caplog):
    good = [utterance for utterance in TRAIN if utterance.speaker == "m1"]
    speech = read_samples(good[0].clip)
    files = {f"take {n}": (read_samples(u.clip), u.text.title() + ".") for n, u in enumerate(good)}
    files |= {
        "empty": (speech[:0], "stop"),
        "hurried": (speech[:800], "open the kitchen window"),
        "mute": (speech * 0, "stop"),
        "number": (speech, "call 911"),
        "untold": (speech, None),
        "nothing said": (speech * 0, ""),
    }
    for name, (samples, text) in files.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
        if text is not None:
            (tmp_path / f"{name}.txt").write_text(text, encoding="utf-16")
    (tmp_path / "phone.m4a").write_bytes(bytes(100))
    (tmp_path / "phone.txt").write_text("stop")
    model = senone.train(tmp_path, settings={"network.layers": 3})
    assert (model.provenance.utterances, model.provenance.held_out) == (len(good) + 1, None)
    for name in ("empty.wav", "hurried.wav", "mute.wav", "(911)", "untold.wav", "phone.m4a"):
        assert name in caplog.text
    assert senone.Recognizer(model).transcribe(speech).text == good[0].text.title()


def test_hundreds_of_characters_as_units_give_a_small_graph(tmp_path):
    relabelled = [
        dataclasses.replace(u, text="".join(chr(0x4E00 + 6 * n + at) for at in range(6)))
        for n, u in enumerate(TRAIN[:80])
    ]
    model = senone.train(write_corpus(tmp_path, relabelled), settings=BRIEF)
    assert len(model.phones) == 481
    assert len(graph_of(model).graph.arcs) < 20 * 481


def test_each_of_several_folders_is_a_speaker(tmp_path):
    folders = [tmp_path / name for name in ("ann", "bob")]
    for folder, utterance in zip(folders, TRAIN, strict=False):
        write_corpus(folder, [utterance])
        (folder / "0.lab").write_text(utterance.text)
    assert senone.train(folders, settings=BRIEF).provenance.speakers == 2


def test_a_single_utterance_trains(tmp_path):
    model = senone.train(write_corpus(tmp_path, TRAIN[:1]), settings=BRIEF)
    assert set(model.lm.vocabulary[2:]) == set(TRAIN[0].text.split())


def test_a_corpus_that_is_mostly_unusable_is_refused(tmp_path):
    manifest = write_corpus(tmp_path, TRAIN[:5])
    for index in range(3):
        (tmp_path / f"{index}.wav").unlink()
    with pytest.raises(senone.SenoneError, match=r"(?s)Only 2 of 5.*3 unreadable.*0\.wav"):
        senone.train(manifest, tmp_path / "m.senone")
    assert not (tmp_path / "m.senone").exists()


def test_the_users_noise_is_learnt_as_silence(tmp_path):
    time = np.arange(10 * 16000) / 16000
    siren = 0.3 * np.sin(2 * np.pi * (600 * time + 30 * np.sin(2 * np.pi * 2 * time)))
    siren *= np.sin(2 * np.pi * 1.5 * time) > 0
    soundfile.write(tmp_path / "siren.wav", siren, 16000)
    settings = QUICK | {"augment.non_speech": 0.2}
    model = senone.train(
        SAMPLE / "test.jsonl", noise=tmp_path, settings=settings | {"finetune.passes": 30}
    )
    assert senone.Recognizer(model).transcribe(siren).text == ""


def test_the_classic_recipe_with_rbms_untranscribed_audio_and_linear_activations(tmp_path, caplog):
    caplog.set_level(logging.INFO, "senone")
    settings = {"pretrain.method": "rbm", "rbm.passes": 1, "network.layers": 2, "network.width": 96}
    senone.train(
        write_corpus(tmp_path, TRAIN[::2]),
        tmp_path / "m.senone",
        untranscribed=SAMPLE / "audio" / "m1.opus",
        recipe="classic",
        settings=settings | {"quantize.activations": "linear"},
    )
    assert "RBM 2, squared reconstruction error" in caplog.text
    assert senone.Recognizer(tmp_path / "m.senone").evaluate(SAMPLE / "test.jsonl").wer < 25


def test_real_speech_with_a_lexicon_and_an_arpa_model(data, tmp_path):
    """Scored on training speakers that are set aside here, which keeps the test set for reports.

    They are harder than it is, and this is a quarter of the usual passes. Three seeds gave 9.2% to
    9.8%, and a network that had lost its hidden layers' context gave 14.1%.
    """
    an4 = data / "an4"
    rows = [json.loads(line) for line in (an4 / "train.jsonl").read_text().splitlines()]
    aside = sorted({row["speaker"] for row in rows})[::8]
    for name, wanted in (("fit", False), ("aside", True)):
        lines = [
            json.dumps(row | {"audio_filepath": str(an4 / row["audio_filepath"])})
            for row in rows
            if (row["speaker"] in aside) == wanted
        ]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    model = senone.train(
        tmp_path / "fit.jsonl",
        tmp_path / "an4.senone",
        lexicon=an4 / "an4.dic",
        lm=an4 / "an4.arpa",
        settings={"finetune.passes": 30},
    )
    assert (tmp_path / "an4.senone").stat().st_size < 1_000_000
    assert model.lexicon.costs("a")["AH",] > 2  # People who spell say EY.
    assert senone.Recognizer(model).evaluate(tmp_path / "aside.jsonl").wer < 11
