import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import soxr
from helpers.builders import read_samples, write_corpus
from helpers.environment import SAMPLE

import senone
from senone.corpus import read_corpus


@pytest.fixture(scope="module")
def takes():
    return [(u.text, read_samples(u.clip) / 32768) for u in read_corpus(SAMPLE / "test.jsonl")]


def wer(recognizer, takes, change=lambda samples: samples, rate=16000):
    return senone.score((t, recognizer.transcribe(change(s), rate).text) for t, s in takes).wer


def test_voices_that_it_never_heard(recognizer, takes):
    assert recognizer.evaluate(SAMPLE / "test.jsonl").wer == wer(recognizer, takes) < 8


@pytest.mark.parametrize(
    "change",
    [
        lambda samples: samples / 30,
        lambda samples: np.clip(samples * 4, -1, 1),
        lambda samples: samples / 2 + 0.3,
        lambda samples: np.pad(samples, 16000),
        lambda samples: samples[slice(*np.flatnonzero(abs(samples) > 0.01)[[0, -1]])],
    ],
    ids=["quiet", "clipped", "offset", "padded", "trimmed"],
)
def test_ordinary_damage_changes_little(recognizer, takes, change):
    assert wer(recognizer, takes, change) < wer(recognizer, takes) + 4


def test_other_rates(model_path, takes, caplog):
    recognizer = senone.Recognizer(model_path)
    clean = wer(recognizer, takes)
    assert wer(recognizer, takes, lambda s: soxr.resample(s, 16000, 44100), 44100) < clean + 1
    assert not caplog.records
    assert wer(recognizer, takes, lambda s: soxr.resample(s, 16000, 8000), 8000) < clean + 15
    assert ["8000 Hz" in record.message for record in caplog.records] == [True]


@pytest.mark.parametrize("length", [0, 1, 100, 400, 1600, 30 * 16000])
def test_silence_gives_no_words(recognizer, length):
    assert recognizer.transcribe(np.zeros(length, np.int16)) == senone.Transcript("", 0, ())


@pytest.mark.parametrize("loudness", [1e-4, 1e-2, 0.2])
@pytest.mark.parametrize("kind", ["white", "rumble", "hum"])
def test_steady_noise_gives_no_words(recognizer, kind, loudness):
    noise = np.random.default_rng(0).normal(size=30 * 16000)
    if kind == "rumble":
        noise = np.convolve(noise, 0.95 ** np.arange(200), "same")
    if kind == "hum":
        noise = noise / 10 + np.sign(np.sin(2 * np.pi * 60 * np.arange(len(noise)) / 16000))
    assert recognizer.transcribe(noise / noise.std() * loudness).text == ""


def test_word_times_match_where_the_speech_was_put(recognizer, takes):
    errors = []
    for _, samples in takes[::6]:
        spoken = np.flatnonzero(abs(samples) > 0.01)[[0, -1]] / 16000 + 1
        words = recognizer.transcribe(np.pad(samples, 16000)).words
        assert all(0 <= word.confidence <= 1 and word.start < word.end for word in words)
        errors += [words[0].start - spoken[0], words[-1].end - spoken[1]]
    assert np.median(np.abs(errors)) < 0.07


def test_another_language_model_in_another_case_with_new_words(model_path, takes, tmp_path):
    (tmp_path / "lm.txt").write_text("".join(f"{text.upper()}!\n" for text, _ in takes) + "TORN")
    recognizer = senone.Recognizer(model_path, lm=tmp_path / "lm.txt")
    assert wer(recognizer, takes) < 8
    assert recognizer.transcribe(takes[0][1]).text.isupper()
    (tmp_path / "lm.txt").write_text("да нет")
    with pytest.raises(senone.SenoneError, match="No word of the language model"):
        senone.Recognizer(model_path, lm=tmp_path / "lm.txt")


def test_unspeakable_words_are_named_even_when_the_graph_is_cached(model_path, tmp_path, caplog):
    (tmp_path / "lm.txt").write_text("call 911")
    for _ in range(2):
        senone.Recognizer(model_path, lm=tmp_path / "lm.txt")
    assert ["911" in record.message for record in caplog.records] == [True, True]


def test_an_unreadable_file_is_named_and_its_words_are_errors(recognizer, tmp_path, caplog):
    utterances = read_corpus(SAMPLE / "test.jsonl")[:3]
    manifest = write_corpus(tmp_path, utterances)
    (tmp_path / "0.wav").write_bytes(b"")
    assert recognizer.evaluate(manifest).deletions >= len(utterances[0].text.split())
    assert "0.wav" in caplog.text
    (tmp_path / "1.wav").unlink()
    with pytest.raises(senone.SenoneError, match="Most of the audio is unreadable"):
        recognizer.evaluate(manifest)


def test_threads_share_a_recognizer(recognizer, takes):
    audio = [samples for _, samples in takes]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(recognizer.transcribe, audio)) == [*map(recognizer.transcribe, audio)]


def test_an_hour_of_audio_takes_little_memory(recognizer, takes, tmp_path):
    joined = np.concatenate([samples for _, samples in takes])
    repeats = 3600 * 16000 // len(joined) + 1
    with soundfile.SoundFile(tmp_path / "hour.wav", "w", 16000, 1) as file:
        for _ in range(repeats):
            file.write(joined)
    tracemalloc.start()
    transcript = recognizer.transcribe(tmp_path / "hour.wav")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6  # The samples alone are 115 MB.
    assert transcript.words[-1].end == pytest.approx(repeats * len(joined) / 16000, abs=1)
    last = (repeats - 1) * len(joined) / 16000
    ending = " ".join(word.word for word in transcript.words if word.start >= last)
    assert senone.score([(" ".join(text for text, _ in takes), ending)]).wer < 15


def test_a_beam_can_be_chosen_for_a_language_model_alone(recognizer, tmp_path):
    model, test = recognizer.model, SAMPLE / "test.jsonl"
    narrow, usual = (senone.Recognizer(model, beam=beam).evaluate(test) for beam in (1, 13))
    assert narrow.wer > usual.wer
    assert usual == recognizer.evaluate(test)
    (grammar := tmp_path / "g.txt").write_text("call one")
    for options in ({"beam": 0}, {"beam": float("nan")}, {"beam": 9, "grammar": grammar}):
        with pytest.raises(senone.SenoneError, match="beam"):
            senone.Recognizer(model, **options)
