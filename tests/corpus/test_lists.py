"""Which list, which split and which audio file a corpus means."""

import numpy as np
import pytest
from helpers.builders import make

from senone import SenoneError
from senone.corpus import read_corpus


def names(corpus, **options):
    return sorted(u.clip.path.stem for u in read_corpus(corpus, **options))


def beside(*stems):
    return {f"{stem}.wav": None for stem in stems} | {f"{stem}.txt": "hi" for stem in stems}


def table(*files):
    return "path\tsentence\n" + "".join(f"{name}.wav\thi\n" for name in files)


@pytest.mark.parametrize(
    "files",
    [
        beside("train/ana/a", "test/ben/b", "dev/cy/c"),
        beside("LibriSpeech/train-clean-5/1/a", "LibriSpeech/test-other/2/b"),
        beside("ana/a", "Test/b"),
        beside("a", "b") | {"test.tsv": table("b")},
        {"train/a.wav": None, "test/b.wav": None, "metadata.tsv": table("train/a", "test/b")},
        {"clips/a.wav": None, "clips/b.wav": None, "train.tsv": table(), "test.tsv": table("b")}
        | {"validated.tsv": table("a", "b")},
        {"a.wav": None, "b.wav": None, "an4_train.tsv": table("a"), "an4_test.tsv": table("b")},
        {"x/a.wav": None, "x/b.wav": None}
        | {"data/train_si84/wav.scp": "a x/a.wav", "data/train_si84/text": "a hi"}
        | {"data/eval92/wav.scp": "b x/b.wav", "data/eval92/text": "b hi"},
    ],
)
def test_splits_stay_apart_in_every_layout(tmp_path, files):
    make(tmp_path, files)
    assert (names(tmp_path), names(tmp_path, split="test")) == (["a"], ["b"])


def test_audio_that_is_to_be_labelled_holds_none_of_the_test_set(tmp_path):
    make(tmp_path, {"clips/a.wav": None, "clips/b.wav": None, "test.tsv": table("b")})
    assert names(tmp_path, transcripts=False) == ["a"]
    assert names(tmp_path, transcripts=False, split=None) == ["a", "b"]


def test_a_speaker_called_dev_and_a_split_that_is_named_are_taken(tmp_path):
    make(tmp_path, beside("people/Dev/a", "people/ann/b", "c/test/x/c", "c/train/d"))
    assert (names(tmp_path / "people"), names(tmp_path / "c" / "test")) == (["a", "b"], ["c"])


def test_the_lists_and_recordings_that_were_passed_over_are_named(tmp_path, caplog):
    files = {
        "train.tsv": table("a"),
        "other.tsv": table("b", "c"),
        "metadata.csv": "file,text\nz,z",
    }
    make(tmp_path, files | {f"clips/{name}.wav": None for name in "abc"})
    assert names(tmp_path) == ["a"]
    assert "reading train.tsv, and not metadata.csv, other.tsv. That leaves out 2" in caplog.text


@pytest.mark.parametrize("others", [(), ("here",)])
def test_a_missing_recording_is_not_replaced_by_a_namesake(tmp_path, others):
    files = {"gone.wav": None, "here.wav": None, "s/list.tsv": table("gone", *others)}
    make(tmp_path, files | {f"s/{name}.wav": None for name in others})
    assert {u.clip.path.parent for u in read_corpus(tmp_path / "s" / "list.tsv")} == {
        tmp_path / "s"
    }


@pytest.mark.parametrize(
    ("command", "channel"),
    [
        ("flac -c -d -s 'a b.wav' |", None),
        ("/opt/sph2pipe -f wav -p -c 2 'a b.wav'|", 1),
        ("sox 'a b.wav' -t wav -r 16k -b 16 - remix 1 |", 0),
        ("sph2pipe -f wav -c 1 'a b.wav' | sox -t wav - -r 16000 -t wav - |", 0),
        ("ffmpeg -v 8 -i 'a b.wav' -f wav -ar 16000 -ac 1 pipe:1 |", None),
    ],
)
def test_kaldis_commands_that_only_decode(tmp_path, command, channel):
    make(tmp_path, {"a b.wav": np.zeros((99, 2)), "wav.scp": f"r {command}", "text": "r hi"})
    (found,) = read_corpus(tmp_path)
    assert (found.clip.path.name, found.clip.channel) == ("a b.wav", channel)


@pytest.mark.parametrize(
    "command",
    [
        "sox a.wav -t wav - speed 0.9 |",
        "ffmpeg -ss 3 -i a.wav -f wav - |",
        "sph2pipe -t 1:2 a.wav |",
        "cat a.wav b.wav |",
    ],
)
def test_kaldis_commands_that_do_more_are_refused(tmp_path, command):
    with pytest.raises(SenoneError, match="does more than decode"):
        read_corpus(make(tmp_path, {"a.wav": None, "wav.scp": f"r {command}"}))


def test_the_channel_of_a_kaldi_segment(tmp_path):
    files = {"wav.scp": "r a.wav", "segments": "x r 0 -1 0\ny r 0 -1 1", "text": "x hi\ny ho"}
    found = read_corpus(make(tmp_path, files | {"a.wav": np.zeros((99, 2))}))
    assert [(u.clip.channel, u.recording) for u in found] == [(0, ("r", "1")), (1, ("r", "2"))]
