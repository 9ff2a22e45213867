"""Subtitles, CTM, intent scores and the training report."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import soundfile
from helpers.builders import write_corpus
from helpers.environment import HOME, QUICK, SAMPLE, run_cli

import senone
from senone.corpus import read_corpus
from senone.formats.subtitles import Subtitles
from senone.scoring.wer import IntentScore, score_intents


def test_cues_break_at_pauses_and_lengths_and_hold_only_text():
    words = [senone.Word("a<b>&c", 3661.5, 3662, 1)]
    words += [senone.Word("abcdefghi", 3663 + n / 4, 3663.25 + n / 4, 1) for n in range(9)]
    line = " ".join(["abcdefghi"] * 4)
    assert list(Subtitles(web=True).cues(words)) == [
        "1\n01:01:01.500 --> 01:01:02.000\na&lt;b&gt;&amp;c\n\n",
        f"2\n01:01:03.000 --> 01:01:05.000\n{line}\n{line}\n\n",
        "3\n01:01:05.000 --> 01:01:05.250\nabcdefghi\n\n",
    ]
    assert next(Subtitles(web=False).cues(words)).startswith(
        "1\n01:01:01,500 --> 01:01:02,000\na‹b›"
    )


def test_times_in_ctm_and_subtitles_count_from_the_start_of_the_file(
    model_path, recognizer, spoken, tmp_path
):
    soundfile.write(tmp_path / "my take.wav", np.pad(spoken[1][1], (160_000, 0)), 16000)
    (manifest := tmp_path / "m.jsonl").write_text('{"audio_filepath": "my take.wav", "offset": 10}')
    words = recognizer.transcribe(spoken[1][1]).words
    assert run_cli("transcribe", model_path, manifest, "--format=ctm").stdout.splitlines() == [
        f"my_take 1 {w.start + 10:.2f} {w.end - w.start:.2f} {w.word} {w.confidence:.3f}"
        for w in words
    ]
    assert run_cli("transcribe", model_path, manifest, "--format=vtt").stdout.startswith(
        "WEBVTT\n\n1\n00:00:10."
    )
    assert (
        "one recording"
        in run_cli("transcribe", model_path, SAMPLE / "test.jsonl", "--format=srt").stderr
    )


def test_intents_by_the_benchmarks_rule_and_by_exact_match():
    wanted = "order", {"size": "Large", "shots": "2"}
    pairs = [
        (wanted, ("order", {"size": "large", "shots": 2})),
        (wanted, ("order", {"size": "large", "shots": 2.0, "milk": "soy"})),
        (wanted, ("order", {"size": "large"})),
        (wanted, (None, {})),
        ((None, {}), (None, {})),
        ((None, {}), wanted),
    ]
    assert score_intents(pairs) == IntentScore(6, accepted=3, exact=2, rejected=1, false_accepts=1)


def test_eval_and_transcribe_with_a_grammar(model_path, tmp_path):
    write_corpus(tmp_path, read_corpus(SAMPLE / "test.jsonl")[2:5])
    commands = ("set", {"level": 5}), ("move", {"room": "office"}), (None, None)
    rows = (
        {"audio_filepath": f"{n}.wav", "intent": a, "slots": b} for n, (a, b) in enumerate(commands)
    )
    (manifest := tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    grammar = "--grammar", HOME
    result = json.loads(run_cli("eval", model_path, manifest, *grammar, "--json").stdout)
    assert (result["acceptance"], result["exact_match"], "wer" in result) == (66.67, 33.33, False)
    assert "Give a --grammar" in run_cli("eval", model_path, manifest).stderr
    lines = run_cli(
        "transcribe", model_path, manifest, *grammar, "--format=jsonl"
    ).stdout.splitlines()
    assert [json.loads(line)["intent"] for line in lines] == ["set", "move", None]


def test_a_mistranscribed_utterance_is_left_out_and_the_report_shows_text_as_text(tmp_path, caplog):
    manifest = write_corpus(tmp_path, read_corpus(SAMPLE / "train.jsonl")[::2])
    rows = [json.loads(line) for line in manifest.read_text().splitlines()]
    (tmp_path / "7.wav").rename(tmp_path / "<script>$x$.wav")
    rows[7] |= {"audio_filepath": "<script>$x$.wav", "text": "close the bedroom window"}
    manifest.write_text("\n".join(map(json.dumps, rows)))
    model = senone.train(manifest, tmp_path / "m.senone", settings=QUICK | {"finetune.passes": 50})
    assert re.search("seem to be mistranscribed.*<script>", caplog.text)
    assert len(rows) - 10 < model.provenance.utterances < len(rows)
    tags, page = [], (tmp_path / "m.senone.html").read_text()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert [own["src"][:5] for tag, own in tags if "src" in own or tag in ("script", "link")] == [
        "data:"
    ] * 2
    assert "&lt;script&gt;" in page[page.index("Worst utterances") :]
    assert f"{model.provenance.held_out.float_wer:.2f}%" in page
