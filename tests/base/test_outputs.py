"""No command replaces an input, or a file that it cannot show to be its own and unchanged."""

import csv
import json
import os
import shutil
import stat

import pytest
from helpers.builders import json_lines, make, write_corpus
from helpers.environment import HOME, SAMPLE

import senone
from senone import SenoneError
from senone.corpus import read_corpus
from senone.formats.textgrid import parse_textgrid
from senone.labelling.teacher import OwnTeacher

BRIEF = {"finetune.passes": 1, "network.layers": 1, "network.width": 16}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def corpus(tmp_path, spoken):
    (text, samples), (other_text, other_samples) = spoken[:2]
    files = {"ana/story.wav": samples, "ana/story.txt": text}
    return make(tmp_path, files | {"ben/story.wav": other_samples, "ben/story.txt": other_text})


def run(job, model, corpus, out):
    if job == "label":
        senone.label(model, corpus, out / "labels.jsonl")
    elif job == "export":
        senone.export(model, out, grammar=HOME)
    else:
        senone.align(model, corpus, out, format=job)


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.parametrize("job", ["textgrid", "ctm", "jsonl", "label", "export"])
def test_each_output_is_replaced_only_while_it_is_unchanged(model_path, corpus, job):
    for _ in range(2):
        run(job, model_path, corpus / "ana", corpus / "out")
    names = visible(corpus / "out").keys()
    shutil.move(corpus, moved := corpus.with_name(f"{corpus.name}-moved"))
    run(job, model_path, moved / "ana", out := moved / "out")
    first = visible(out)
    assert first.keys() == names
    for name, data in list(first.items())[:4]:
        (out / name).write_bytes(edited := data[:20] + b"x" + data[21:])
        with pytest.raises(SenoneError, match=f"{name}: exists, and may hold your own work"):
            run(job, model_path, moved / "ana", out)
        assert visible(out) == first | {name: edited}
        (out / name).write_bytes(data)


@pytest.mark.parametrize("style", ["textgrid", "ctm", "jsonl"])
def test_two_inputs_never_share_an_output(model_path, corpus, style):
    results = {}
    for who in ("ana", "ben"):
        senone.align(model_path, corpus / who, corpus / f"{who}-alone", format=style)
        results[who] = visible(corpus / f"{who}-alone")
    for who in ("ana", "ben", "ben", "ana"):
        senone.align(model_path, corpus / who, corpus / "out", format=style)
    second = {name.replace(".", "_2."): data for name, data in results["ben"].items()}
    assert visible(corpus / "out") == results["ana"] | second


def test_an_output_of_ours_is_kept_when_it_is_the_input(model_path, corpus):
    senone.label(model_path, corpus / "ana", labels := corpus / "labels.jsonl")
    (link := corpus / "link.jsonl").symlink_to(labels)
    with pytest.raises(SenoneError, match="is one of the inputs"):
        senone.label(model_path, labels, link)
    shutil.copy(model_path, model := corpus / "m.senone")
    with pytest.raises(SenoneError, match="is one of the inputs"):
        senone.train(corpus / "ana", model, init=model)


def test_a_model_replaces_only_a_model(recognizer, tmp_path):
    for _ in range(2):
        senone.save(recognizer.model, tmp_path / "a.senone")
    make(tmp_path, {"notes.senone": "mine"})
    with pytest.raises(SenoneError, match="your own work"):
        senone.save(recognizer.model, tmp_path / "notes.senone")


def test_aligning_beside_the_audio_follows_a_corrected_transcript(model_path, corpus, spoken):
    folder = corpus / "ana"
    for text in ("open the window", spoken[0][0]):
        (folder / "story.txt").write_text(text)
        senone.align(model_path, folder, folder)
    words, *others = parse_textgrid((folder / "story.TextGrid").read_text(), "")
    assert [interval.text for interval in words.intervals] == spoken[0][0].split()
    assert [tier.name for tier in others] == ["phones", "confidence"]


@posix
def test_side_files_are_as_private_as_the_main_one(model_path, corpus, monkeypatch):
    (out := corpus / "out").mkdir()
    for name in ("m.senone", "labels.jsonl", "alignments.jsonl"):
        (out / name).touch(0o600)
    senone.train(
        write_corpus(corpus / "c", read_corpus(SAMPLE / "test.jsonl")[:3]),
        out / "m.senone",
        settings=BRIEF,
    )
    senone.align(model_path, corpus / "ana", out, format="jsonl")
    calls, call = iter(range(1)), OwnTeacher.__call__
    monkeypatch.setattr(OwnTeacher, "batch_size", 1)
    monkeypatch.setattr(OwnTeacher, "__call__", lambda *a: (next(calls), call(*a))[1])
    with pytest.raises(StopIteration):
        senone.label(model_path, corpus / "c", out / "labels.jsonl")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()}
    assert modes.keys() >= {"m.senone.html", ".labels.jsonl.unfinished", "doubtful.tsv"}
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize("name", ['"=2+2".wav', "=2+2.wav", '"open.wav'])
def test_no_cell_of_the_ranking_is_a_formula(model_path, spoken, tmp_path, name):
    row = {"audio_filepath": name, "text": spoken[0][0]}
    make(tmp_path, {name: spoken[0][1], "m.jsonl": json_lines(row)})
    senone.align(model_path, tmp_path / "m.jsonl", tmp_path / "out", format="jsonl")
    with (tmp_path / "out" / "doubtful.tsv").open(newline="") as file:
        _, (_, cell, *rest) = csv.reader(file, delimiter="\t")
    assert (cell.removeprefix("'"), cell[0] != "=", len(rest)) == (name, True, 3)
    assert json.loads((tmp_path / "out" / "alignments.jsonl").read_text())["audio_filepath"] == name
