import kaldi_native_fbank
import numpy as np
import pytest
from helpers.builders import read_samples
from helpers.environment import SAMPLE
from helpers.kernel_check import random_chunks

from senone.features import BANDS, LOG_ONE, MAX_FEATURE, FeatureStream, FrontEnd, log_mel

DECIBELS = 20 * np.log10(2)


def speech(rate):
    return read_samples(SAMPLE / "audio" / "m1.opus", rate)[: 4 * rate]


def features_of(chunks, rate=16000):
    stream = FeatureStream(FrontEnd(rate, np.zeros(BANDS[rate], np.int16)))
    return np.concatenate([*map(stream.push, chunks), stream.finish()]).astype(int)


def both_in_decibels(samples, rate):
    options = kaldi_native_fbank.FbankOptions()
    frames, mel = options.frame_opts, options.mel_opts
    frames.samp_freq, frames.frame_length_ms, frames.window_type = rate, 32, "hann"
    frames.dither, frames.preemph_coeff, frames.snip_edges = 0, 1, False
    mel.num_bins, mel.low_freq, mel.high_freq = BANDS[rate], 60, 0.475 * rate
    options.use_power = False
    peer = kaldi_native_fbank.OnlineFbank(options)
    peer.accept_waveform(rate, samples.astype(np.float32))
    peer.input_finished()
    ours = log_mel([samples], rate) / LOG_ONE
    theirs = np.array([peer.get_frame(t) for t in range(len(ours))]) / np.log(2)
    # The two pad the edges differently.
    return ours[2:-2] * DECIBELS, np.maximum(theirs[2:-2], 0) * DECIBELS


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("gain", [1, 1 / 32])
def test_agrees_with_kaldi_native_fbank(rate, gain):
    ours, theirs = both_in_decibels((speech(rate) * gain).astype(np.int16), rate)
    errors = np.abs(ours - theirs)
    assert errors.mean() < 0.3
    assert errors[theirs > theirs.max(axis=1, keepdims=True) - 40].max() < 1.5


@pytest.mark.parametrize("period", [3, 4, 7, 16, 50, 512])
def test_full_scale_signals_do_not_overflow(period):
    phase = np.arange(4000) % period
    for high in (phase < period / 2, phase == 0):
        ours, theirs = both_in_decibels(np.where(high, 32767, -32768).astype(np.int16), 16000)
        loud = theirs > max(theirs.max() - 15, 100)
        assert loud.sum() >= 40
        assert np.abs(ours - theirs)[loud].max() < 2
        assert ours.max() < theirs.max() + 2


def test_a_full_scale_tone_above_the_highest_band_leaves_the_bands_empty():
    """An overflow anywhere in the FFT would spread it over them."""
    ours, theirs = both_in_decibels(np.tile(np.int16([32767, -32768]), 2000), 16000)
    assert ours.shape == (21, 40)
    assert np.abs(ours - theirs).max() < 1


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("longest", [3, 200, 9000])
def test_chunks_give_the_same_bits_as_the_whole(rate, longest):
    samples = speech(rate)[: rate + 37]
    chunks = random_chunks(samples, np.random.default_rng(longest), longest)
    np.testing.assert_array_equal(features_of(chunks, rate), features_of([samples], rate))


@pytest.mark.parametrize("length", [0, 1, 159, 160, 161, 511, 512, 4000])
def test_there_is_a_frame_for_every_ten_milliseconds(length):
    features = features_of([speech(16000)[8000 : 8000 + length]])
    assert features.shape == (length // 160, 40)
    assert features.max(initial=0) <= MAX_FEATURE


def test_a_click_is_in_the_frame_of_its_time():
    samples = np.zeros(16000, np.int16)
    samples[160 * 42 + 80] = 10000
    assert log_mel([samples], 16000).sum(axis=1).argmax() == 42


def test_dc_offset_and_gain_change_nothing():
    hiss = np.random.default_rng(0).integers(-20, 21, 64000)
    samples = (speech(16000) // 16 + hiss).astype(np.int16)
    expected = features_of([samples])
    np.testing.assert_array_equal(features_of([samples + 5000]), expected)
    np.testing.assert_array_equal(features_of([samples * 8]), expected)


@pytest.mark.parametrize("earlier_gain", [0, 0.3, 8])
def test_a_long_wait_changes_nothing_whatever_came_before_it(earlier_gain):
    rng, said = np.random.default_rng(0), speech(16000) // 16
    earlier = np.diff(said, prepend=0) * earlier_gain  # Through another microphone.
    hiss = rng.integers(-9, 10, 16 * 16000 + len(said))
    live = (np.r_[earlier, np.zeros(12 * 16000), said] + hiss).astype(np.int16)
    alone = features_of([live[-len(said) - 4800 :]])[30:]
    assert np.abs(features_of([live])[-len(alone) :] - alone).mean() < 0.5
