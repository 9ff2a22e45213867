import numpy as np
import pytest
import soundfile
from helpers.builders import read_samples
from helpers.environment import SAMPLE
from msgspec.structs import replace

from senone.corpus import read_corpus
from senone.features import FrontEnd, log_mel
from senone.training.data.augment import Augmenter, Labelled
from senone.training.data.noise import is_impulse_response, surroundings
from senone.training.recipe import load_recipe

RATE = 16000
NOTHING = load_recipe("classic").sized(1).augment
FRONT_END = FrontEnd(RATE, np.zeros(40, np.int16))


def room(seconds_for_60_decibels, rng):
    time = np.arange(RATE) / RATE
    response = rng.normal(0, 0.03, RATE) * 10 ** (-3 * time / seconds_for_60_decibels)
    return np.r_[np.zeros(100), 0.9, response]


def frames_of(sound):
    return log_mel([(sound * 32767).astype(np.int16)], RATE)


def burst(bands=slice(None)):
    """A second of quiet, one of sound and one of quiet, as pause, speech and pause."""
    frames = np.full((300, 40), 500, np.int16)
    frames[100:200, bands] = 4000
    return Labelled(frames, np.array([0, 100, 200]), np.array([0, 1, 0]))


def augmenter(seed, recorded=(), **settings):
    rng = np.random.default_rng(seed)
    around = surroundings(RATE, recorded, rng)
    return Augmenter(replace(NOTHING, **settings), FRONT_END, around, np.array([0]), rng)


def test_impulse_responses_are_told_from_noises(data):
    rng = np.random.default_rng(0)
    assert all(is_impulse_response(frames_of(room(seconds, rng))) for seconds in (0.1, 0.5, 1.2))
    knocks = np.tile(room(0.2, rng), 3)
    late_knock = np.r_[rng.normal(0, 1e-4, RATE), room(0.2, rng)]
    speech = read_samples(SAMPLE / "audio" / "m1.opus") / 32768
    noises = [read_samples(noise.clip) / 32768 for noise in read_corpus(data / "noise")]
    others = knocks, late_knock, speech, np.zeros(RATE), np.ones(200), *noises
    assert not any(is_impulse_response(frames_of(sound)) for sound in others)


@pytest.mark.parametrize("seconds", [0.3, 0.9])
def test_a_recorded_room_rings_for_as_long_as_it_should(tmp_path, seconds):
    soundfile.write(tmp_path / "room.wav", room(seconds, np.random.default_rng(0)), RATE)
    augment = augmenter(0, read_corpus(tmp_path), reverberation=1)
    tails = np.array([augment(burst()).frames[[204, 214]].mean(axis=1) for _ in range(21)])
    decibels_in_a_tenth_of_a_second = 1.5 * np.median(tails[:, 0] - tails[:, 1])
    assert decibels_in_a_tenth_of_a_second == pytest.approx(6 / seconds, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_another_talker_is_quieter_and_never_starts_first(seed):
    augment, theirs, ours = augmenter(seed, talkers=1), slice(0, 40, 2), slice(1, 40, 2)
    augment(burst(theirs))
    frames, starts, _ = augment(burst(ours))
    their_lead = frames[:, theirs].mean(axis=1) - frames[:, ours].mean(axis=1)
    before, during, after = np.split(their_lead, starts[1:])
    assert np.ptp(before[:50]) < 10
    assert during[0] < before[-1] - 5
    assert max(during.max(), after.max()) > before[-1] + 5
