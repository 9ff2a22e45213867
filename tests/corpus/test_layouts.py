"""One small corpus in every layout that people bring. All must give the same records."""

import json
import shutil

import praatio.textgrid
import pytest
from helpers.builders import make
from helpers.emulator import run
from helpers.environment import require, run_cli

import senone
from senone import SenoneError
from senone.corpus import read_corpus
from senone.corpus.overlap import without
from senone.formats.textgrid import Interval, Tier, format_textgrid, parse_textgrid

WHOLE = [("1-1-0", 'he said "más", twice', "1"), ("2-1-0", "no; never", "2")]
PARTS = [(0.25, 1.0, 'a "b" c', "ann"), (1.5, 0.5, "d", "ann"), (0.5, 1.25, "e", "bob")]


def audio(pattern):
    return {pattern.format(name=name, who=who): None for name, _, who in WHOLE}


def lines(pattern, quote=False):
    return "".join(
        pattern.format(
            name=name, who=who, text='"' + text.replace('"', '""') + '"' if quote else text
        )
        + "\n"
        for name, text, who in WHOLE
    )


LAYOUTS = {
    "beside": audio("{who}/{name}.wav") | {f"{who}/{name}.lab": text for name, text, who in WHOLE},
    "librispeech": audio("train/{who}/1/{name}.flac")
    | {f"train/{who}/1/{who}-1.trans.txt": f"{name} {text}\n" for name, text, who in WHOLE},
    "common voice": audio("clips/{name}.mp3")
    | {
        "train.tsv": "client_id\tpath\tsentence\tup_votes\n"
        + lines("{who}\t{name}.mp3\t{text}\t2"),
        "test.tsv": "client_id\tpath\tsentence\n3\tother.mp3\tno\n",
        "clip_durations.tsv": "clip\tduration[ms]\n",
    },
    "hugging face": audio("train/{name}.wav")
    | {
        "train/metadata.csv": "file_name,transcription,speaker_id\n"
        + lines("{name}.wav,{text},{who}", True),
        "test/metadata.csv": "file_name,transcription\nother.wav,no\n",
    },
    "spreadsheet": audio("Audio/{name}.WAV")
    | {
        "My corpus.CSV": (
            "sep=;\r\nField recordings;;\r\n;;\r\n Speaker ID ;Notes;TEXT;File name\r\n"
            + lines("{who};;{text};Audio\\{name}.wav\r", True)
            + ";;;\r\n"
        ).encode("utf-16")
    },
    "unquoted commas": audio("{name}.wav")
    | {"a.csv": "path,speaker,text\n" + lines("{name},{who},{text}")},
    "json lines": audio("{name}.wav")
    | {
        "metadata.jsonl": "\n".join(
            json.dumps({"file_name": f"{name}.wav", "sentence": text, "speaker": int(who)})
            for name, text, who in WHOLE
        )
    },
    "sphinx": audio("wav/all/{who}/{name}.sph")
    | {
        "etc/x_train.fileids": lines("all/{who}/{name}"),
        "etc/x_train.transcription": lines("<s> ++UM++ {text} </s> ({name})"),
        "etc/x_test.fileids": "other\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_whole_recordings(tmp_path, layout):
    found = read_corpus(make(tmp_path, LAYOUTS[layout]))
    assert [(u.clip.path.stem, u.text, u.speaker) for u in found] == WHOLE
    assert [u.clip.measure()[1] for u in found] == [2, 2]


def test_stray_quotes_swallow_no_row_and_real_ones_span_lines(tmp_path):
    table = 'path\tsentence\na.mp3\t"Open only\nb.mp3\tclosed"\nc.mp3\t"So," he said\n'
    table += 'd.mp3\t"two\nlines"\n'
    found = read_corpus(make(tmp_path, {"t.tsv": table}) / "t.tsv")
    assert [u.text for u in found] == ['"Open only', 'closed"', '"So," he said', "two\nlines"]


def praatio_grid(tmp_path, form):
    grid = praatio.textgrid.Textgrid()
    for speaker in ("ann", "bob"):
        entries = [
            (start, start + length, text) for start, length, text, who in PARTS if who == speaker
        ]
        grid.addTier(praatio.textgrid.IntervalTier(speaker, entries, 0, 2))
    grid.addTier(praatio.textgrid.IntervalTier("ann - translation", [(0, 1, "not said")], 0, 2))
    grid.addTier(praatio.textgrid.PointTier("beats", [(1, "x")], 0, 2))
    grid.save(str(tmp_path / "grid"), form, True)
    return (tmp_path / "grid").read_text()


ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MIME_TYPE="audio/x-wav" TIME_ORIGIN="250"/></HEADER>
<TIME_ORDER>{}<TIME_SLOT TIME_SLOT_ID="unaligned"/></TIME_ORDER>
<TIER TIER_ID="ref@A" PARTICIPANT="ann">{}{}</TIER>
<TIER TIER_ID="ft@A" PARENT_REF="ref@A">{}</TIER>
<TIER TIER_ID="tx@A" PARENT_REF="ref@A">{}{}</TIER>
<TIER TIER_ID="bob">{}</TIER></ANNOTATION_DOCUMENT>"""


def elan():
    def annotation(kind, text, **attributes):
        listed = " ".join(f'{key}="{value}"' for key, value in attributes.items())
        value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
        return f"<ANNOTATION><{kind}_ANNOTATION {listed}>{value}</{kind}_ANNOTATION></ANNOTATION>"

    def timed(name, start, end, text):
        return annotation(
            "ALIGNABLE", text, ANNOTATION_ID=name, TIME_SLOT_REF1=start, TIME_SLOT_REF2=end
        )

    return ELAN.format(
        "".join(f'<TIME_SLOT TIME_SLOT_ID="{n}" TIME_VALUE="{n}"/>' for n in range(0, 2000, 250)),
        *(timed("a", 0, 1000, "001"), timed("b", 1250, 1750, "002")),
        annotation("REF", "not said", ANNOTATION_ID="c", ANNOTATION_REF="a"),
        annotation("REF", "a &quot;b&quot;\nc", ANNOTATION_ID="d", ANNOTATION_REF="a"),
        annotation("REF", "d", ANNOTATION_ID="e", ANNOTATION_REF="b"),
        timed("f", 250, 1500, "e"),
    )


@pytest.mark.parametrize("layout", ["long", "short", "elan", "kaldi", "manifest", "table"])
def test_parts_of_a_recording(tmp_path, layout):
    rows = list(enumerate(PARTS))
    long = praatio_grid(tmp_path, "long_textgrid").replace("0.25", "2.5e-01").replace('" c', '"\nc')
    files = {
        "long": {"c/a.TextGrid": long.replace("\n", "\r\n").encode("utf-16")},
        "short": {"c/a.textgrid": praatio_grid(tmp_path, "short_textgrid")},
        "elan": {"c/a.eaf": elan()},
        "kaldi": {
            "c/wav.scp": "rec\tc/a.wav\n",
            "c/segments": "".join(f"u{n} rec {a} {a + b}\n" for n, (a, b, _, _) in rows),
            "c/text": "".join(f"u{n}\t{text}\n" for n, (_, _, text, _) in rows[::-1]),
            "c/utt2spk": "".join(f"u{n}  {who}\n" for n, (*_, who) in rows),
        },
        "manifest": {
            "c/m.jsonl": "\n".join(
                json.dumps(
                    dict(
                        zip(("offset", "duration", "text", "speaker"), own, strict=True),
                        audio_filepath="a.wav",
                    )
                )
                for own in PARTS
            )
        },
        "table": {
            "c/t.csv": "audio;Start (s);end;speaker;text\n"
            + "".join(
                f"a.wav;{a};0:0{a + b};".replace(".", ",").replace(",wav", ".wav")
                + f"{who};{text}\n"
                for a, b, text, who in PARTS
            )
        },
    }[layout]
    found = read_corpus(make(tmp_path, files | {"c/a.wav": None}) / "c")
    assert [(u.clip.offset, u.clip.duration, u.text, u.speaker) for u in found] == PARTS
    assert {u.clip.path for u in found} == {tmp_path / "c" / "a.wav"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"wav.scp": "a touch ran |"}, "a is a command.*never runs"),
        ({"wav.scp": "a a.wav", "text": "b hello"}, "utterance b has no recording"),
        (
            {"a.wav": None, "a.TextGrid": format_textgrid([Tier("t", ())], 1)[:-20]},
            "line \\d+: not a whole TextGrid",
        ),
        ({"a.wav": None, "a.eaf": elan()[:-30]}, "not a whole ELAN file"),
        ({"a.jsonl": "", "b.jsonl": ""}, "several lists.*a.jsonl, b.jsonl"),
        ({"a.csv": "text,path\nwell, yes,a.wav"}, "line 2: has more cells"),
        ({"a.csv": "path,start,text\na.wav,soon,b"}, "line 2.*seconds"),
        ({"a.fileids": "a\nb", "a.transcription": "yes (a)"}, "has 1 lines for the 2"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, files, message):
    with pytest.raises(SenoneError, match=message):
        read_corpus(make(tmp_path, files))


AWKWARD = [
    Tier('a "tier"', (Interval(-0.2, 5e-05, 'say ""\n! 3 [4]'), Interval(1, 2, "日本"))),
    Tier("points", (Interval(0.5, 0.5, "x"),), is_points=True),
]


def test_praat_reads_our_textgrids_and_we_read_its(tmp_path):
    require(shutil.which("praat"), "needs Praat")
    make(tmp_path, {"ours.TextGrid": format_textgrid(AWKWARD, 3) + "\n! A comment.\n"})
    saves = 'Save as text file: "long.TextGrid"\nSave as short text file: "short.TextGrid"\n'
    make(tmp_path, {"copy.praat": 'Read from file: "ours.TextGrid"\n' + saves})
    run("praat", "--no-pref-files", "--run", tmp_path / "copy.praat")
    for form in ("long", "short"):
        assert parse_textgrid((tmp_path / f"{form}.TextGrid").read_text("utf-16"), form) == AWKWARD


def test_check_lists_all_that_training_would_leave_out(tmp_path):
    texts = {
        "a": "hello wörld for 5 ₿",
        "b": "hello",
        "c": "hello",
        "d": "hello " * 200,
        "e": "hello",
    }
    files = {f"ann/{name}.wav": None for name in (*texts, "untold")}
    make(tmp_path, files | {f"ann/{name}.txt": text for name, text in texts.items()})
    make(tmp_path, {"words.dic": "hello h e l o\nfor f o r\nfive f i v\nword w o r d"})
    findings = senone.check(tmp_path, lexicon=tmp_path / "words.dic", language="en")
    assert (findings.utterances, findings.seconds, dict(findings.rates)) == (4, 8, {16000: 5})
    assert (list(findings.unknown_words), findings.odd_characters) == (["wörld"], {"₿": 1})
    done = run_cli("check", tmp_path)
    assert done.returncode == 0
    for expected in ("3 usable utterances", "a.wav (5)", "d.wav", "untold.wav", "1 named speakers"):
        assert expected in done.stdout
    (tmp_path / "ann" / "b.wav").write_text("")
    assert run_cli("check", tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("tiers", "chosen", "expected"),
    [
        ({"orthography": "sí", "English": "yes", "silences": "sounding"}, (), ["sí"]),
        ({"English": "yes", "tx@A": "sí"}, ["TX@*"], ["sí"]),
        ({"segnum": "1", "MB": "sí"}, (), ["sí"]),
        ({"notes": "a dog barks"}, (), ["from the text file"]),
        ({"words": "sí", "phones": "s", "confidence": "1.00"}, (), ["from the text file"]),
    ],
)
def test_which_tier_is_the_speech(tmp_path, caplog, tiers, chosen, expected):
    caplog.set_level("INFO", "senone")
    grid = format_textgrid([Tier(name, (Interval(0, 1, text),)) for name, text in tiers.items()], 2)
    make(
        tmp_path,
        {"a.wav": None, "a.mp4": "video", "a.TextGrid": grid, "a.txt": "from the text file"},
    )
    assert [u.text for u in read_corpus(tmp_path, tiers=chosen)] == expected
    assert [u.text for u in read_corpus(tmp_path / "a.TextGrid", tiers=chosen)] == expected
    assert "--tier" in caplog.text


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("start_ms,end_ms", '"1,500","1 750"'),
        ("Start (ms),duration_s", "1500,0.25"),
        ("Begin Time - ss.msec,End Time - ss.msec", "1.5,1.75"),
    ],
)
def test_the_units_of_times(tmp_path, headings, cells):
    make(
        tmp_path,
        {"wavs/a.wav": None, "lists/t.txt": f"file,{headings},text\nwavs/a.wav,{cells},hi"},
    )
    (found,) = read_corpus(tmp_path / "lists" / "t.txt")
    assert (found.clip.offset, found.clip.measure()[1]) == (1.5, 0.25)


def test_eval_takes_the_test_split(tmp_path):
    assert [u.text for u in read_corpus(make(tmp_path, LAYOUTS["common voice"]), split="test")] == [
        "no"
    ]


def test_transcribed_speech_is_taken_out_of_untranscribed_audio(tmp_path):
    row = '{"audio_filepath": "a.wav", "offset": 0.6, "duration": 0.8, "text": "hi"}'
    make(tmp_path, {"a.wav": None, "b.wav": None, "m.jsonl": row})
    rest = without(read_corpus(tmp_path, transcripts=False), read_corpus(tmp_path / "m.jsonl"))
    assert [(u.clip.offset, u.clip.measure()[1]) for u in rest] == [(0, 0.6), (1.4, 0.6), (0, 2)]
