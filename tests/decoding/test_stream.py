import io
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from helpers.environment import HOME
from helpers.kernel_check import random_chunks

import senone
from senone.audio.pcm import read_pipe

GAP = np.zeros(2 * 16000, np.int16)


@pytest.fixture(scope="module")
def session(spoken):
    """Five utterances between pauses, in faint noise."""
    joined = np.concatenate([GAP, *(part for _, own in spoken[:5] for part in (own, GAP))])
    return (joined + np.random.default_rng(0).normal(0, 10, len(joined))).astype(np.int16)


def test_each_utterance_ends_at_its_pause_with_times_from_the_start(recognizer, session, spoken):
    stream, results = recognizer.stream(), []
    for end in range(160, len(session), 160):
        results += [(end / 16000, heard) for heard in stream.push(session[end - 160 : end])]
    assert stream.finish() == []
    assert (
        senone.score(
            (text, heard.text) for (text, _), (_, heard) in zip(spoken[:5], results, strict=True)
        ).wer
        < 15
    )
    ends = np.cumsum([2 + len(own) / 16000 for _, own in spoken[:5]])
    for end, (time, heard) in zip(ends, results, strict=True):
        assert heard.words[-1].end == pytest.approx(end, abs=0.5)
        assert 0.6 < time - heard.words[-1].end < 1.2


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("longest", [70, 3000, 100_000])
def test_any_chunks_give_the_same_results(recognizer, session, rate, longest):
    audio = soxr.resample(session[: 8 * 16000], 16000, rate) if rate != 16000 else session
    rng, stream = np.random.default_rng(longest), recognizer.stream(rate)
    whole = list(stream.listen([audio]))
    assert whole
    assert list(stream.listen(random_chunks(audio, rng, longest))) == whole
    pieces = random_chunks(np.frombuffer(audio.tobytes(), np.uint8), rng, 4 * longest)
    assert list(stream.listen(piece.tobytes() for piece in pieces)) == whole
    one = recognizer.stream(rate, pause=None).listen(random_chunks(audio, rng, longest))
    assert list(one) == [recognizer.transcribe(audio, rate)]


def test_partial_results_grow_into_the_final_one(recognizer, spoken):
    stream, lengths = recognizer.stream(pause=None), []
    for chunk in np.array_split(spoken[1][1], 8):
        assert stream.push(chunk) == []
        lengths.append(len(stream.partial().words))
    (final,) = stream.finish()
    assert lengths[0] < lengths[4] < len(final.words)


def test_a_wake_phrase_and_then_a_command_in_one_chunk(model_path, spoken, tmp_path):
    (tmp_path / "wake.txt").write_text("stop the timer")
    wake = senone.Recognizer(model_path, grammar=tmp_path / "wake.txt")
    commands = senone.Recognizer(model_path, grammar=HOME)
    said = dict(spoken)
    order = "set the light to five", "stop the timer", "set the light to five", "wait two hours"
    stream, intents = wake.stream(), []
    for heard in stream.listen(
        [np.concatenate([part for text in order for part in (said[text], GAP)])]
    ):
        intents.append(heard.intent)
        stream.switch(commands if heard.intent == "stop the timer" else wake)
    assert intents == [None, "stop the timer", "set", None]


@pytest.mark.parametrize("gaps", [True, False])
def test_listening_takes_constant_memory(recognizer, session, spoken, gaps):
    audio = session if gaps else np.concatenate([own for _, own in spoken[:12]])
    stream, sizes, count = recognizer.stream(), [], 0
    tracemalloc.start()
    for _ in range(60):
        count += len(stream.push(audio))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert count >= 60 * len(audio) / 16000 / 60
    assert max(sizes[40:]) < max(sizes[:20]) + 50_000


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("container", ["WAV", "WAVEX"])
def test_wav_on_a_pipe(subtype, container):
    sound = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    soundfile.write(data := io.BytesIO(), sound, 22050, subtype, format=container)
    rate, blocks = read_pipe(io.BufferedReader(io.BytesIO(data.getvalue() + b"LIST....")), 1)
    found = np.concatenate(list(blocks))
    scale = 1 if found.dtype.kind == "f" else -float(np.iinfo(found.dtype).min)
    assert rate == 22050
    np.testing.assert_allclose(found / scale, sound, atol=2**-6 if subtype == "PCM_U8" else 2**-14)


def test_other_formats_on_a_pipe_are_not_taken_for_samples():
    with pytest.raises(senone.SenoneError, match="neither WAV nor raw"):
        read_pipe(io.BufferedReader(io.BytesIO(b"fLaC" + bytes(100))), 16000)


@pytest.mark.parametrize("header", [False, True])
def test_standard_input_is_answered_before_it_ends(model_path, recognizer, session, header):
    soundfile.write(wav := io.BytesIO(), session[:0], 16000, format="WAV")  # Its length is 0.
    command = [sys.executable, "-m", "senone", "transcribe", model_path, "-", "--format=jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(wav.getvalue() * header + session.tobytes())
        process.stdin.flush()
        rows = [json.loads(process.stdout.readline()) for _ in range(5)]
        assert process.communicate()[0] == b""
    assert rows == [
        {"audio_filepath": "-"} | own.fields() for own in recognizer.stream().listen([session])
    ]


def test_nothing_is_lost_by_leaving_the_loop(recognizer, session):
    stream, chunks = recognizer.stream(), iter(np.array_split(session, 3))
    assert [next(stream.listen(chunks)) for _ in range(5)] == list(
        recognizer.stream().listen([session])
    )
