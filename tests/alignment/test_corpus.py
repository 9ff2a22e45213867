"""Alignment, on speech spliced together so that the truth is known."""

import json
import re

import numpy as np
import praatio.textgrid
import pytest
import soundfile
from helpers.builders import read_samples, write_corpus
from helpers.environment import QUICK, SAMPLE, run_cli
from helpers.kernel_check import random_chunks

import senone
from senone.alignment.aligner import every_frame
from senone.corpus import read_corpus
from senone.formats.textgrid import Interval, Tier, format_textgrid, parse_textgrid
from senone.network import NetworkStream, pack


def splice(folder, takes, text=None, name="long"):
    """Returns when each take's sound starts and ends."""
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"{name}.wav", np.concatenate([own for _, own in takes]), 16000)
    (folder / f"{name}.txt").write_text(text or " ".join(text for text, _ in takes))
    starts = np.cumsum([0, *(len(own) for _, own in takes)])
    loud = [np.flatnonzero(abs(own) > 300)[[0, -1]] for _, own in takes]
    return (starts[:-1, None] + loud) / 16000


def edges(words, takes):
    ends = np.cumsum([len(text.split()) for text, _ in takes])
    return np.array(
        [(words[a].start, words[b - 1].end) for a, b in zip([0, *ends[:-1]], ends, strict=True)]
    )


def test_the_phases_of_the_network_interleave(recognizer):
    rng = np.random.default_rng(0)
    program, features = pack(recognizer.model.network), rng.integers(0, 64, (100, 40), np.uint8)
    scores = np.concatenate(list(every_frame(program, random_chunks(features, rng, 4))))
    for phase in range(3):
        np.testing.assert_array_equal(
            scores[phase::3], NetworkStream(program).whole(features[phase:])
        )


def test_a_long_recording_with_one_transcript(model_path, spoken, tmp_path):
    takes = spoken * 4
    truth = splice(tmp_path, takes)
    ((_, aligned),) = senone.align(model_path, tmp_path)
    errors = np.abs(edges(aligned.transcript.words, takes) - truth)
    assert np.median(errors) < 0.04
    assert np.percentile(errors, 98) < 0.2
    assert {round(100 * phone.start) % 3 for phone in aligned.phones} == {0, 1, 2}
    assert "".join(phone.phone for phone in aligned.phones) == aligned.transcript.text.replace(
        " ", ""
    )


def test_whole_passages_that_are_missing_from_either_side(model_path, spoken, tmp_path):
    calls = [own for own in spoken if own[0].startswith("call")]
    others = [own for own in spoken if not own[0].startswith("call")]
    spoken = others[:10] + calls[:10] + others[10:]
    unsaid = " ".join(["hello", "mister", "smith"] * 20)
    texts = [
        " ".join(text for text, _ in part) for part in (spoken[:10], spoken[20:30], spoken[30:40])
    ]
    truth = splice(tmp_path, spoken[:40], f"{texts[0]} {texts[1]} {unsaid} {texts[2]} {unsaid}")
    ((_, aligned),) = senone.align(model_path, tmp_path)
    said = [w for w in aligned.transcript.words if w.word not in unsaid.split()]
    errors = np.abs(edges(said, spoken[:10] + spoken[20:40]) - np.r_[truth[:10], truth[20:]])
    assert np.percentile(errors, 90) < 0.2
    assert [w.confidence < 0.1 for w in aligned.transcript.words if w not in said] == [True] * 120
    assert (
        sum(end - start for start, end in aligned.unwritten if truth[9, 0] < start < truth[21, 0])
        > 8
    )
    times = np.array([(word.start, word.end) for word in aligned.transcript.words]).ravel()
    assert (np.diff(times) >= 0).all()


def test_mistakes_stay_in_the_text_are_flagged_and_rank_first(model_path, tmp_path):
    manifest = write_corpus(tmp_path / "c", read_corpus(SAMPLE / "test.jsonl")[:20])
    rows = [json.loads(line) for line in manifest.read_text().splitlines()]
    rows[1]["text"] = "Turn on the BEDROOM heater."
    rows[2]["text"] = "set the kitchen light to five"
    rows[3]["text"] = "open the window"
    rows[4]["text"] = "call 9 seven two"
    manifest.write_text("\n".join(map(json.dumps, rows)))
    done = run_cli("align", model_path, manifest, "-o", tmp_path / "out", "--format", "jsonl")
    assert done.returncode == 0, done.stderr
    found = [
        json.loads(line)
        for line in (tmp_path / "out" / "alignments.jsonl").read_text().splitlines()
    ]
    assert [row["text"] for row in found] == [row["text"].rstrip(".") for row in rows]
    worst = [min(row["words"], key=lambda word: word["confidence"])["word"] for row in found]
    assert (worst[1], worst[2], worst[4]) == ("BEDROOM", "kitchen", "9")
    assert all(
        word["start"] < word["end"] for row in found for word in row["words"] + row["phones"]
    )
    ranking = (tmp_path / "out" / "doubtful.tsv").read_text().splitlines()[1:5]
    assert {line.split("\t")[1] for line in ranking} == {f"{n}.wav" for n in (1, 2, 3, 4)}


def test_textgrids_keep_the_users_tiers_and_never_collide_or_overwrite(
    model_path, spoken, tmp_path
):
    (tmp_path / "c").mkdir()
    for speaker in ("ann", "bob"):
        splice(tmp_path / "c" / speaker, spoken[:2], name="take")
    (tmp_path / "c/ann/take.mp4").write_text("The same recording, as a video.")
    middle, end = np.cumsum([len(own) / 16000 for _, own in spoken[:2]]).tolist()
    tiers = [
        Tier("Ann", (Interval(0, middle, spoken[0][0].title()),)),
        Tier("Bob", (Interval(middle, end, spoken[1][0]),)),
        Tier("notes", (Interval(0.1, 0.2, 'a "door"'),)),
    ]
    (mine := tmp_path / "c/bob/take.TextGrid").write_text(format_textgrid(tiers, end))
    for _ in range(2):
        senone.align(model_path, tmp_path / "c", tmp_path / "out")
    names = {path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/*/[!.]*")}
    assert names == {"ann/take.TextGrid", "bob/take.TextGrid"}
    assert parse_textgrid((tmp_path / "out/bob/take.TextGrid").read_text(), "")[:3] == tiers
    grid = praatio.textgrid.openTextgrid(str(tmp_path / "out/bob/take.TextGrid"), False)
    assert [entry.label for entry in grid.getTier("Ann - words").entries] == [
        "Wait",
        "Two",
        "Hours",
    ]
    assert grid.getTier("Bob - phones").entries[0].start >= middle
    with pytest.raises(senone.SenoneError, match="one of the inputs"):
        senone.align(model_path, tmp_path / "c", tmp_path / "c")
    assert parse_textgrid(mine.read_text(), "") == tiers
    senone.align(model_path, tmp_path / "c", tmp_path / "out", format="ctm")
    line = (tmp_path / "out" / "words.ctm").read_text().splitlines()[-1]
    assert re.fullmatch(r"bob/take 1 2\.\d\d 0\.\d\d heater [01]\.\d{3}", line)


@pytest.mark.parametrize("length", [0, 100, 1000])
def test_audio_too_short_for_its_text_keeps_its_words(model_path, tmp_path, length):
    soundfile.write(tmp_path / "a.wav", np.zeros(length), 16000)
    (tmp_path / "a.txt").write_text("open the window")
    ((_, aligned),) = senone.align(model_path, tmp_path, tmp_path / "out")
    assert (aligned.transcript.text, aligned.confidence) == ("open the window", 0)
    assert praatio.textgrid.openTextgrid(str(tmp_path / "out/a.TextGrid"), False).tierNames


def test_training_on_nothing_but_one_long_recording(tmp_path):
    takes = [(u.text, read_samples(u.clip)) for u in read_corpus(SAMPLE / "train.jsonl")]
    texts = [text for text, _ in takes]
    splice(
        tmp_path, takes, " ".join([*texts[:200], "this was never said in the 1990s", *texts[203:]])
    )
    model = senone.train(tmp_path, settings=QUICK)
    assert model.provenance.seconds > 0.85 * sum(len(own) for _, own in takes) / 16000
    assert senone.Recognizer(model).evaluate(SAMPLE / "test.jsonl").wer < 15
