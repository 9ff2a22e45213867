"""The audio chooses among the readings of a text, and the result has what was written."""

import dataclasses

import numpy as np
import pytest
from helpers.builders import json_lines, make

import senone
from senone.alignment.aligner import Aligner
from senone.corpus import read_corpus


@pytest.fixture(scope="module")
def clips(data):
    lists = [data / "an4" / "train.jsonl", *data.glob("librispeech/[te][rx]???.jsonl")]
    return {u.text: u.clip for u in read_corpus(lists, split=None)}


@pytest.fixture(scope="module")
def aligner():
    return Aligner(senone.load("english"))


@pytest.mark.parametrize(
    ("said", "written", "words"),
    [
        ("ENTER SIX TWO FOUR", "Enter 624", "Enter 624"),
        ("ONE FIVE TWO ONE THREE", "[00:01] A: 15213 (coughs)", "15213"),
        ("ENTER SIX TWO FOUR", "Enter: 6 (two) 4 (toux)", "Enter 6 two 4"),
        ("ENTER SIX TWO FOUR", "Ann: enter 6-2-4", "enter 6-2-4"),
    ],
)
def test_written_forms_get_the_phones_of_what_was_said(aligner, clips, said, written, words):
    plain, found = (aligner(clips[said], text) for text in (said, written))
    assert found.transcript.text == words
    assert found.confidence > 0.5
    for phone, expected in zip(found.phones, plain.phones, strict=True):
        assert phone[:3] == pytest.approx(expected[:3], abs=0.025)


def test_a_wrong_number_is_still_doubtful(aligner, clips):
    assert aligner(clips["ENTER SIX TWO FOUR"], "Enter 978").confidence < 0.1


def test_letters_that_the_model_lacks_are_named(tmp_path, caplog):
    senone.align("english-tiny", make(tmp_path, {"a.wav": None, "a.txt": "bɛd dɔg"}))
    assert "no sound for the letters ɔ ɛ" in caplog.text


def test_marks_of_length_and_tone_get_no_interval_of_their_own(recognizer, spoken, tmp_path):
    marks = {
        "w": "t",
        "a": "\u0361",
        "i": "ʃ",
        "t": "ː",
        "h": "k",
        "o": "ʰ",
        "u": "v",
        "r": "˧",
        "s": "5",
    }
    phones = tuple(
        marks.get(phone, phone.upper() * 2) if n else phone
        for n, phone in enumerate(recognizer.model.phones)
    )
    model = dataclasses.replace(recognizer.model, phones=phones)
    assert spoken[0][0] == "wait two hours"
    make(tmp_path, {"a.wav": spoken[0][1], "a.txt": "t\u0361ʃː ktʰ kʰv˧5"})
    ((_, aligned),) = senone.align(model, tmp_path)
    assert [phone.phone for phone in aligned.phones] == ["t\u0361ʃː", "k", "tʰ", "kʰ", "v˧5"]


def test_each_side_of_a_call_is_aligned_with_its_own_channel(model_path, spoken, tmp_path):
    length = max(len(samples) for _, samples in spoken[:2])
    call = np.stack([np.pad(samples, (0, length - len(samples))) for _, samples in spoken[:2]], 1)
    rows = ({"audio_filepath": "a.wav", "text": spoken[n][0], "channel": n} for n in range(2))
    make(tmp_path, {"a.wav": call, "m.jsonl": json_lines(*rows)})
    assert (
        min(aligned.confidence for _, aligned in senone.align(model_path, tmp_path / "m.jsonl"))
        > 0.5
    )
