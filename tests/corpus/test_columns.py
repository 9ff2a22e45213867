"""A key that looks like a time, a channel or a split is understood or refused, never ignored."""

import csv
import io

import numpy as np
import pytest
from helpers.builders import json_lines, make

from senone import SenoneError
from senone.corpus import read_corpus

STEREO = np.zeros((64000, 2))


@pytest.fixture(params=["m.jsonl", "m.csv"])
def read(request, tmp_path):
    """Each case is tried as JSON Lines and as a table."""

    def read_rows(*rows, **options):
        rows = [{"file": "a.wav"} | row | {"text": f"row {n}"} for n, row in enumerate(rows)]
        table = csv.DictWriter(text := io.StringIO(), rows[0])
        table.writeheader()
        table.writerows(rows)
        make(tmp_path, {"a.wav": STEREO, "m.jsonl": json_lines(*rows), "m.csv": text.getvalue()})
        return read_corpus(tmp_path / request.param, **options)

    return read_rows


@pytest.mark.parametrize(
    "row",
    [
        {"start": 0.3, "end": 2.7},
        {"onset": 0.3, "offset": 2.7},
        {"offset": 0.3, "end": 2.7},
        {"from": 0.3, "to": 2.7},
        {"In": 0.3, "Out": 2.7},
        {"stime (ms)": 300, "etime (ms)": 2700},
        {"tmin": 0.3, "tmax": 2.7, "duration": 2.4},
        {"startTime": "0.3s", "endTime": "2700 ms"},
        {"start (min)": 0.005, "end (min)": 0.045},
        {"segment_start_ms": 300, "length_ms": 2400},
        {"start_sample": 4800, "end_sample": 43200},
        {"Begin Time - hh:mm:ss.ms": "00:00:00.300", "Begin Time - msec": 300, "dur": "2,4"},
        {"start": "00:00:00,300", "stop": "00:00:02,700", "start_year": 1999},
        {"timestamp": [0.3, 2.7]},
        {"time": "0:00.3 - 0:02.7"},
    ],
)
def test_times_under_any_usual_name(read, row):
    (found,) = read(row)
    assert (found.clip.offset, found.clip.duration) == (0.3, 2.4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"start": "00:00:01:12", "end": "00:00:02:00"}, "without a count of frames"),
        ({"start_frame": 30, "end_frame": 270}, "'start_frame'.*not clear how"),
        ({"start": 0.3, "end_idx": 270}, "'end_idx'.*not clear how"),
        ({"start": 0.3, "num_samples": 38400}, "'num_samples'.*not clear how"),
        ({"time": 0.3}, "'time'.*not clear how"),
        ({"start": 4800, "stop": 43200, "duration": 2.4}, "disagree"),
        ({"start": 0.3, "offset": 2.7}, "different times"),
        ({"start": 2.7, "end": 0.3}, "before its start"),
        ({"start": "nan"}, "Give seconds"),
        ({"channel": "BBC"}, "its channel is 'BBC'"),
        ({"mic_channel": 1}, "'mic_channel'.*not clear how"),
    ],
)
def test_what_is_unclear_is_refused_by_line(read, row, message):
    with pytest.raises(SenoneError, match=rf"line [12]: .*{message}"):
        read(row)


def test_keys_that_only_resemble_those_are_passed_over(read):
    row = {"timestamp": 1735689600, "from": "Ann", "to": "Bob", "text_length": 5, "channels": 2}
    (found,) = read(row | {"recorded_time": "2025-01-01 12:00", "duration_ms": 4000, "set": "A"})
    assert (found.clip.measure(), found.clip.channel) == ((16000, 4), None)


def test_a_duration_alone_that_is_not_the_files_is_refused(read):
    with pytest.raises(SenoneError, match=r"lasts 4\.0 s, but is listed with a duration of 2 s"):
        read({"duration": 2})[0].clip.measure()


def test_parts_with_only_starts_run_up_to_the_next(read):
    assert [u.clip.measure()[1] for u in read({"start": 0}, {"start": 1.5})] == [1.5, 2.5]


@pytest.mark.parametrize("sides", [(0, 1), (1, 2), ("A", "B"), ("left", "Right")])
def test_channels_however_they_are_counted(read, sides):
    assert [u.clip.channel for u in read(*({"channel": side} for side in sides))] == [0, 1]


@pytest.mark.parametrize("key", ["split", "Subset", "data_split", "usage"])
def test_a_column_of_splits(read, key):
    rows = [{key: name, "start": n} for n, name in enumerate(("TRAIN", "validation", "test", "x"))]
    texts = [[u.text for u in read(*rows, split=split)] for split in ("train", "test", None)]
    assert texts == [["row 0"], ["row 2"], ["row 0", "row 1", "row 2", "row 3"]]


@pytest.mark.parametrize(("key", "flags"), [("is_test", (0, 1)), ("Train", (True, False))])
def test_a_column_that_flags_a_split(read, key, flags):
    rows = [{key: flag, "start": n} for n, flag in enumerate(flags)]
    texts = [[u.text for u in read(*rows, split=split)] for split in ("train", "test")]
    assert texts == [["row 0"], ["row 1"]]


def test_times_inside_an_object(tmp_path):
    times = {"start": 0.3, "end": 2.7}
    rows = {"audio": {"path": "a.wav"} | times}, {"path": "a.wav", "segment": times}
    make(tmp_path, {"a.wav": STEREO, "m.jsonl": json_lines(*rows)})
    clips = [utterance.clip for utterance in read_corpus(tmp_path / "m.jsonl")]
    assert [(clip.offset, clip.duration) for clip in clips] == [(0.3, 2.4)] * 2


def test_splits_with_unknown_names_are_refused(read):
    with pytest.raises(SenoneError, match=r"has the splits a .1., b .1., and none is train"):
        read({"split": "a", "start": 0}, {"split": "b", "start": 1})
