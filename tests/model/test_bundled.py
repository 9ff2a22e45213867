"""Recognition is in integers, so these figures move only if the code or an audio decoder does."""

import pytest

import senone
from senone.corpus import read_corpus


@pytest.fixture(scope="module")
def read_speech(data):
    return read_corpus(data / "librispeech" / "dev.jsonl")[::8]


@pytest.mark.parametrize(("name", "understood"), [("english", 118), ("english-tiny", 115)])
def test_coffee_orders_are_understood_and_other_speech_is_not(data, read_speech, name, understood):
    recognizer = senone.Recognizer(name, grammar=data / "coffee" / "coffee.yaml")
    intents = recognizer.evaluate(data / "coffee" / "dev.jsonl").intents
    assert (intents.utterances, len(read_speech)) == (119, 99)
    assert intents.accepted >= understood - 1
    assert sum(recognizer.transcribe(u.clip).intent is not None for u in read_speech) <= 1


@pytest.mark.parametrize(("name", "wer"), [("english", 31.6), ("english-tiny", 56.4)])
def test_dictation_with_the_models_own_small_language_model(read_speech, name, wer):
    transcribe = senone.Recognizer(name).transcribe
    assert senone.score((u.text, transcribe(u.clip).text) for u in read_speech).wer < wer + 0.5
