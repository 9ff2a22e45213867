import struct

import numpy as np
import pytest
import soundfile
import soxr
from helpers.builders import read_samples

from senone import SenoneError
from senone.audio.clips import Clip
from senone.audio.conversion import Converter, from_array
from senone.audio.pcm import read_pipe


def chord(rate, seconds=1.0):
    time = np.arange(round(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * 440 * time) + 0.3 * np.sin(2 * np.pi * 1230 * time)


CLEAN = np.rint(chord(16000) * 32768).astype(np.int16)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((container, "PCM_16") for container in ("WAVEX", "FLAC", "NIST", "AIFF", "RF64")),
    ],
)
@pytest.mark.parametrize("name", ["é a.WAV", "a.mp3", "a.raw"])
def test_lossless_formats_give_the_same_samples(tmp_path, container, subtype, name):
    samples = CLEAN / 32768 if subtype in ("FLOAT", "DOUBLE") else CLEAN
    soundfile.write(tmp_path / name, samples, 16000, subtype, format=container)
    np.testing.assert_array_equal(read_samples(tmp_path / name), CLEAN)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("WAV", "PCM_U8")],
)
def test_reading_in_blocks_equals_reading_at_once(tmp_path, container, subtype):
    noise = np.random.default_rng(0).normal(0, 0.03, 16000 * 14)
    soundfile.write(tmp_path / "a", chord(16000, 14) + noise, 16000, subtype, format=container)
    whole, _ = soundfile.read(tmp_path / "a")
    np.testing.assert_allclose(read_samples(tmp_path / "a"), whole * 32768, atol=1)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 96000])
def test_stereo_at_any_rate_is_mixed_and_resampled_to_its_end(tmp_path, rate):
    mono = chord(rate, 2)
    soundfile.write(tmp_path / "a.wav", np.stack((1.5 * mono, 0.5 * mono), axis=1), rate)
    samples = read_samples(tmp_path / "a.wav")
    assert len(samples) == 32000
    np.testing.assert_allclose(samples, soxr.resample(mono, rate, 16000) * 32768, atol=3)


@pytest.mark.parametrize("chunk", [7, 16000])
def test_opposite_channels_do_not_cancel(chunk):
    stereo = np.split(np.stack((CLEAN, -CLEAN), axis=1), range(chunk, len(CLEAN), chunk))
    np.testing.assert_array_equal(np.concatenate([*Converter(16000, 16000).whole(stereo)]), CLEAN)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("before", ["an offset", "opposite offsets", "the other phase"])
def test_the_phase_is_judged_on_recent_sound_alone(sign, before):
    earlier = {
        "an offset": np.full((960_000, 2), 3000),
        "opposite offsets": np.full((960_000, 2), (3000, -3000)),
        "the other phase": np.vstack(
            (np.outer(np.tile(CLEAN, 30), (1, -sign)), np.zeros((200_000, 2)))
        ),
    }[before]
    quiet = CLEAN // 8
    stereo = np.vstack((earlier, np.outer(quiet, (1, sign)) + earlier[-1])).astype(np.int16)
    heard = np.concatenate([*Converter(16000, 16000).whole([stereo])])[-len(quiet) :]
    np.testing.assert_array_equal(np.diff(heard)[1000:], np.diff(quiet)[1000:])


def test_floats_in_16_bit_units_are_scaled_and_nan_is_silence(tmp_path):
    samples = CLEAN.astype(np.float32)
    samples[[0, 8000]] = np.nan, np.inf
    soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
    np.testing.assert_array_equal(read_samples(tmp_path / "a.wav"), CLEAN)


@pytest.mark.parametrize("subtype", ["FLOAT", "PCM_24"])
def test_very_quiet_audio_keeps_its_detail(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", CLEAN / 32768 / 256, 16000, subtype)
    np.testing.assert_array_equal(read_samples(tmp_path / "a.wav"), CLEAN)


def test_flac_that_does_not_state_its_length(tmp_path):
    soundfile.write(tmp_path / "a.flac", CLEAN, 16000)
    data = bytearray((tmp_path / "a.flac").read_bytes())
    data[22:26] = bytes(4)
    (tmp_path / "a.flac").write_bytes(data)
    assert Clip(tmp_path / "a.flac").measure() == (16000, 1)
    np.testing.assert_array_equal(read_samples(tmp_path / "a.flac"), CLEAN)


def test_extra_chunks_truncation_and_unknown_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", CLEAN, 16000)
    wav = (tmp_path / "a.wav").read_bytes()
    for data, length in (
        (wav[:36] + b"JUNK" + struct.pack("<I", 4) + b"abcd" + wav[36:], 16000),
        (wav[: 44 + 2000], 1000),
        (wav[:40] + b"\xff" * 4 + wav[44:], 16000),
    ):
        (tmp_path / "b.wav").write_bytes(data)
        np.testing.assert_array_equal(read_samples(tmp_path / "b.wav"), CLEAN[:length])


def test_a_part_of_a_file(tmp_path):
    soundfile.write(tmp_path / "a.flac", CLEAN, 16000)
    clip = Clip(tmp_path / "a.flac", 0.25, 0.5)
    assert clip.measure() == (16000, 0.5)
    np.testing.assert_array_equal(read_samples(clip), CLEAN[4000:12000])
    with pytest.raises(SenoneError, match="ends before the offset"):
        Clip(tmp_path / "a.flac", 5).measure()


def test_a_codec_that_we_lack_is_named_with_the_cure(tmp_path):
    (tmp_path / "memo.m4a").write_bytes(b"\0\0\0\x20ftypM4A " + bytes(500))
    with pytest.raises(SenoneError, match=r"memo\.m4a.*ffmpeg"):
        read_samples(tmp_path / "memo.m4a")


@pytest.mark.parametrize(
    "array",
    [
        CLEAN,
        CLEAN / 32768,
        CLEAN.astype(np.int32) << 16,
        CLEAN.astype(np.int32),
        np.stack((CLEAN, CLEAN), axis=1),
    ],
)
def test_arrays_of_each_kind(array):
    np.testing.assert_array_equal(np.concatenate([*from_array(array, 16000, 16000)]), CLEAN)


@pytest.mark.parametrize("array", [np.zeros((2, 16000)), np.zeros(100, np.uint8), np.zeros(())])
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(SenoneError, match="audio array"):
        from_array(array, 16000, 16000)


@pytest.mark.parametrize("stated", [0, 4000])
def test_a_wav_whose_header_was_never_finished_is_read_whole(tmp_path, caplog, stated):
    soundfile.write(path := tmp_path / "a.wav", CLEAN[:stated], 16000)
    path.write_bytes(path.read_bytes() + CLEAN[stated:].tobytes())
    np.testing.assert_array_equal(read_samples(path), CLEAN)
    assert Clip(path).measure() == (16000, 1)
    assert caplog.text.count("goes on past") == 1
    with path.open("rb") as pipe:
        np.testing.assert_array_equal(np.concatenate([*read_pipe(pipe, 8000)[1]]), CLEAN)


@pytest.mark.parametrize("tag", [b"ID3\3\0\0\0\0\0\0", b"LIST\x88\x13\0\0", b"\0id3 \x88\x13\0\0"])
def test_a_tag_after_the_samples_is_not_sound(tmp_path, caplog, tag):
    soundfile.write(path := tmp_path / "a.wav", CLEAN, 16000)
    path.write_bytes(path.read_bytes() + tag + b"x" * 5000)
    np.testing.assert_array_equal(read_samples(path), CLEAN)
    assert not caplog.text


@pytest.mark.parametrize("wild", [40.0, -1e30])
@pytest.mark.parametrize("scale", [1 / 32768, 1 / 32768 / 256])
def test_a_wild_sample_does_not_silence_the_rest(tmp_path, wild, scale):
    samples = CLEAN * scale
    samples[[5000, 5001]] = wild
    soundfile.write(tmp_path / "a.wav", samples, 16000, "FLOAT")
    np.testing.assert_array_equal(read_samples(tmp_path / "a.wav")[5002:], CLEAN[5002:])


def test_one_channel_of_a_call(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[CLEAN, CLEAN[::-1]], 16000)
    np.testing.assert_array_equal(read_samples(Clip(path, channel=0)), CLEAN)
    np.testing.assert_array_equal(read_samples(Clip(path, 0.5, channel=1)), CLEAN[7999::-1])
    with pytest.raises(SenoneError, match="has 2 channel"):
        read_samples(Clip(path, channel=2))


def test_a_part_that_runs_past_the_end_is_reported(tmp_path, caplog):
    soundfile.write(path := tmp_path / "a.wav", CLEAN, 16000)
    assert len(read_samples(Clip(path, 0.5, 300))) == 8000
    assert "ends at 1.0 s, not 300.5 s" in caplog.text
