"""Compressed audio and video, joined, cut and mislabelled. The files hold a known signal."""

import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
import soxr
from helpers.builders import read_samples

from senone import SenoneError
from senone.audio.clips import Clip

SECONDS = 6
TIME = np.arange(SECONDS * 16000) / 16000
# A rising tone, so that any stretch says where it is from.
SWEEP = 0.3 * np.sin(2 * np.pi * (200 * TIME + 150 * TIME**2))
CODECS = {
    "a.mp3": "libmp3lame",
    "a.m4a": "aac",
    "a.mov": "aac",
    "a.aac": "aac",
    "a.webm": "libopus",
    "a.mkv": "flac",
    "a.mts": "mp2",
}


def encode(path, codec, rate=48000, samples=SWEEP, delay=0, video=False, **options):
    samples = (soxr.resample(samples, 16000, rate) * 32767).astype(np.int16)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        if video:
            pictures = container.add_stream("mpeg4", 5, width=16, height=16)
            for _ in range(5 * SECONDS):
                container.mux(pictures.encode(av.VideoFrame(16, 16, "yuv420p")))
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.pts, frame.time_base = rate, delay * rate, Fraction(1, rate)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def place_of(samples):
    """Where in the sweep they begin, in seconds, from their middle half second."""
    middle = len(samples) // 2
    piece = samples[middle : middle + 8000] / 32768
    spectra = np.fft.rfft(SWEEP, 1 << 17) * np.fft.rfft(piece, 1 << 17).conj()
    matches = np.fft.irfft(spectra)
    assert matches.max() > 0.8 * 8000 * 0.3**2 / 2
    return (matches.argmax() - middle) / 16000


@pytest.mark.parametrize("name", CODECS)
def test_what_phones_and_cameras_make_whole_and_in_parts(tmp_path, caplog, name):
    path = encode(tmp_path / name, CODECS[name], video=name in ("a.mov", "a.mkv"))
    whole = read_samples(path)
    assert len(whole) / 16000 == pytest.approx(SECONDS, abs=0.06)
    assert Clip(path).measure() == (48000, pytest.approx(SECONDS, abs=0.06))
    assert abs(lag := place_of(whole)) < 0.025
    for offset in (0.4, 2.345, 4.5):
        part = read_samples(Clip(path, offset, 1.25))
        assert (len(part), place_of(part)) == (20000, pytest.approx(offset + lag, abs=0.002))
    np.testing.assert_array_equal(read_samples(path.rename(tmp_path / "wrong.WAV")), whole)
    assert not caplog.text


def test_sound_that_starts_after_its_picture_keeps_the_videos_times(tmp_path):
    path = encode(tmp_path / "a.mkv", "flac", delay=2, video=True)
    assert place_of(read_samples(path)) == pytest.approx(-2, abs=0.002)
    assert place_of(read_samples(Clip(path, 1.5, 3))) == pytest.approx(-0.5, abs=0.002)


def test_a_variable_rate_mp3_with_no_header(tmp_path, caplog):
    hiss = np.random.default_rng(0).normal(0, 0.2, 16000)
    soundfile.write(path := tmp_path / "a.mp3", np.r_[hiss, SWEEP * 0, SWEEP], 16000)
    data = path.read_bytes()
    path.write_bytes(data[data.index(b"\xff\xf3", data.index(b"Xing") + 150) :])
    assert len(read_samples(path)) / 16000 == pytest.approx(13, abs=0.2)
    assert Clip(path).measure()[1] == pytest.approx(13, abs=0.2)
    assert not caplog.text


@pytest.mark.parametrize("damage", [lambda data: data[500:], lambda data: bytes(700) + data])
def test_an_mp3_that_does_not_begin_with_a_frame(tmp_path, damage):
    path = encode(tmp_path / "a.mp3", "libmp3lame")
    path.write_bytes(damage(path.read_bytes()))
    assert len(read_samples(path)) / 16000 == pytest.approx(SECONDS, abs=0.15)


@pytest.mark.parametrize(
    ("suffix", "parts"),
    [
        ("mp3", [("MPEG_LAYER_III", 16000)] * 2),
        ("mp3", [("MPEG_LAYER_III", 16000), ("MPEG_LAYER_III", 44100)]),
        ("ogg", [("OPUS", 16000)] * 2),
        ("ogg", [("VORBIS", 16000), ("VORBIS", 44100)]),
        ("ogg", [("OPUS", 48000), ("VORBIS", 22050)]),
    ],
)
def test_files_that_were_joined_end_to_end(tmp_path, suffix, parts):
    path, data = tmp_path / f"a.{suffix}", b""
    for subtype, rate in parts:
        soundfile.write(path, soxr.resample(SWEEP, 16000, rate), rate, subtype)
        data += path.read_bytes()
    path.write_bytes(data)
    whole = read_samples(path)
    assert len(whole) / 16000 == pytest.approx(2 * SECONDS, abs=0.25)
    assert Clip(path).measure()[1] == pytest.approx(len(whole) / 16000, abs=0.1)
    part = read_samples(Clip(path, 8, 2))
    assert place_of(part) == pytest.approx(place_of(whole[8 * 16000 : 10 * 16000]), abs=0.03)


@pytest.mark.parametrize(
    "name", ["a.wav", "a.aiff", "a.au", "a.nist", "a.w64", "a.rf64", "a.flac", "a.ogg", *CODECS]
)
def test_a_cut_file_gives_what_is_there_with_a_warning(tmp_path, caplog, name):
    if name in CODECS:
        path = encode(
            tmp_path / name,
            CODECS[name],
            **({"movflags": "faststart"} if name in ("a.m4a", "a.mov") else {}),
        )
    else:
        hiss = np.random.default_rng(0).normal(0, 0.02, len(SWEEP))
        soundfile.write(path := tmp_path / name, SWEEP + hiss, 16000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    samples = read_samples(path)
    assert 2.5 < len(samples) / 16000 < 4.7
    assert abs(place_of(samples)) < 0.025
    read_samples(path)
    # These two formats do not say how long they are.
    assert caplog.text.count(name) == (name not in ("a.aac", "a.mts"))


def test_a_video_with_no_sound_and_a_playlist_are_refused(tmp_path):
    with av.open(str(tmp_path / "mute.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", 5, width=16, height=16)
        container.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with pytest.raises(SenoneError, match="no sound track"):
        read_samples(tmp_path / "mute.mp4")
    soundfile.write(tmp_path / "private.wav", SWEEP, 16000)
    (tmp_path / "list.mp3").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(SenoneError, match="cannot read it as audio"):
        read_samples(tmp_path / "list.mp3")


def test_wav_does_not_load_ffmpeg(tmp_path):
    soundfile.write(tmp_path / "a.wav", SWEEP, 16000)
    code = (
        "import sys, pathlib; from senone.audio.clips import Clip;"
        "Clip(pathlib.Path('a.wav')).measure(); sys.exit('av' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_wav_files_that_were_joined_are_read_to_the_end(tmp_path, caplog):
    soundfile.write(path := tmp_path / "a.wav", SWEEP, 16000)
    path.write_bytes(path.read_bytes() * 2)
    samples = read_samples(path)
    assert len(samples) / 16000 == pytest.approx(2 * SECONDS, abs=0.01)
    assert place_of(samples[-32000:]) == pytest.approx(SECONDS - 2, abs=0.001)
    assert "goes on past" in caplog.text


def test_a_second_sound_track_is_not_passed_over_in_silence(tmp_path, caplog):
    with av.open(str(path := tmp_path / "a.mkv"), "w") as container:
        for stream in [container.add_stream("flac", 16000, layout="mono") for _ in range(2)]:
            frame = av.AudioFrame.from_ndarray(np.int16(SWEEP[None] * 32767), "s16", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 16000, 0, Fraction(1, 16000)
            container.mux([*stream.encode(frame), *stream.encode(None)])
    assert len(read_samples(path)) == len(SWEEP)
    assert "2 sound tracks" in caplog.text
