"""Transcripts beside their recordings: subtitles, labels, TIMIT, ELAN and TextGrids."""

import pytest
from helpers.builders import make

import senone
from senone.corpus import read_corpus
from senone.formats.textgrid import Interval, Tier, format_textgrid

SRT = "1\n00:00:00,250 --> 00:00:01,000\n<i>one</i> two\n\n2\n00:00:01,500 --> 00:00:02,000\n3\n"
VTT = (
    "WEBVTT\n\nNOTE not said\n\nfirst\n00:00.250 --> 00:01.000 align:start\n<c.a>one</c> two\n\n"
    "NOTE nor this\n\n00:01.500 --> 00:02.000\n&#51;\n"
)
ROLLING = (
    "WEBVTT\n\n00:00.250 --> 00:01.000\n \none<00:00.600><c> two</c>\n\n"
    "00:01.000 --> 00:01.010\none two\n \n\n00:01.500 --> 00:02.000\none two\n3\n"
)


def parts(corpus):
    return [(u.clip.path.name, u.clip.offset, u.text) for u in read_corpus(corpus)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.srt", SRT),
        ("a.txt", SRT),
        ("a.en.SRT", SRT.replace("\n\n", "\n").replace("\n", "\r\n")),
        ("a.vtt", VTT),
        ("a.vtt", ROLLING),
        ("a.txt", "0.250000\t1.000000\tone two\n\\\t100.0\t900.0\n1.500000\t2.000000\t3\n"),
    ],
)
def test_subtitles_and_labels_are_transcripts(tmp_path, name, text):
    make(tmp_path, {"a.wav": None, name: text})
    expected = [("a.wav", 0.25, "one two"), ("a.wav", 1.5, "3")]
    assert parts(tmp_path) == parts(tmp_path / name) == expected
    assert [u.clip.duration for u in read_corpus(tmp_path)] == [0.75, 0.5]


def test_timit_as_published_and_with_converted_copies(tmp_path):
    files = {"SA1.WAV": None, "SA1.WAV.wav": None, "SA1.TXT": "0 31000 She had.\n", "SA1.PHN": ""}
    make(
        tmp_path, files | {"b.wav": None, "b.txt": "0 32000 Go.", "c.wav": None, "c.txt": "1 2 go"}
    )
    assert parts(tmp_path) == [
        ("SA1.WAV", 0, "She had."),
        ("b.wav", 0, "Go."),
        ("c.wav", 0, "1 2 go"),
    ]


def test_one_transcript_that_cannot_be_read_is_named_and_stops_nothing(tmp_path):
    files = {"a.txt": "go", "b.txt": "café".encode("cp1252"), "c.txt": "go", "d.TextGrid": "?"}
    findings = senone.check(make(tmp_path, files | {f"{name}.wav": None for name in "abcd"}))
    ((legacy, broken),) = findings.skips.by_reason.values()
    assert (findings.utterances, "b.txt" in legacy, "--encoding" in legacy) == (2, True, True)
    assert "d.TextGrid" in broken


def elan(media, *tiers):
    """A medium is a link and its origin. A tier is a name, a parent, and spans in seconds."""
    header = "".join(
        f'<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/gone/{link.split("/")[-1]}" '
        f'RELATIVE_MEDIA_URL="./{link}" MIME_TYPE="audio/x-wav" TIME_ORIGIN="{origin}"/>'
        for link, origin in media
    )
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="{n}" TIME_VALUE="{n}000"/>' for n in range(9))
    body = "".join(
        f'<TIER TIER_ID="{name}" PARENT_REF="{parent}">'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="{start}" TIME_SLOT_REF2="{end}" '
            f'ANNOTATION_ID="{name}{start}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
            "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            for start, end, text in spans
        )
        + "</TIER>"
        for name, parent, spans in tiers or [("tx", "", [(0, 1, "hi")])]
    )
    return f"<A><HEADER>{header}</HEADER><TIME_ORDER>{slots}</TIME_ORDER>{body}</A>"


@pytest.mark.parametrize(
    ("name", "media", "audio"),
    [
        ("story.wav.annotations.eaf", [("story.wav", 500)], ["story.wav"]),
        ("story.eaf", [("cam.wav", 2000), ("story.wav", 500)], ["story.wav", "cam.wav"]),
        ("notes/first.eaf", [("../media/story.wav", 500)], ["media/story.wav"]),
        ("v2.eaf", [("gone.wav", 0), ("stor%79.mp4", 500)], ["story.wav"]),
    ],
)
def test_elans_links_are_followed_with_the_right_origin(tmp_path, name, media, audio):
    make(tmp_path, {name: elan(media)} | dict.fromkeys(audio))
    assert parts(tmp_path) == parts(tmp_path / name) == [("story.wav", 0.5, "hi")]


def test_flexs_phrases_are_the_speech_of_each_speaker(tmp_path):
    title = "A_interlinear-text-title-en"
    tiers = [(title, "", [(0, 3, "The Frog")]), ("A_paragraph", title, [(0, 3, "1")])]
    tiers += [
        (f"{who}_phrase-txt-x", "A_paragraph", [(n, n + 1, who)]) for n, who in enumerate("AB")
    ]
    tiers.append(("A_phrase-gls-en", "A_phrase-txt-x", [(0, 1, "not said")]))
    make(tmp_path, {"s.wav": None, "s.eaf": elan([], *tiers)})
    assert parts(tmp_path) == [("s.wav", 0, "A"), ("s.wav", 1, "B")]


@pytest.mark.parametrize(
    ("second", "speakers"),
    [
        ([(0.1, 1, "the frog"), (1.1, 2, "jumped out,"), (2.5, 3, "and"), (3, 4, "ran")], 1),
        ([(0.1, 1, "mm hm"), (1.1, 2, "really"), (2.5, 3, "oh no")], 2),
        ([(4, 6, "The frog jumped out."), (6, 8, "And ran.")], 2),
    ],
)
def test_two_tiers_of_the_same_speech_are_one(tmp_path, second, speakers):
    first = [(0, 2, "The frog jumped out."), (2.4, 4, "And ran.")]
    tiers = [
        Tier(name, tuple(Interval(*i) for i in spans))
        for name, spans in (("x", first), ("y", second))
    ]
    make(tmp_path, {"a.wav": None, "a.TextGrid": format_textgrid(tiers, 8)})
    assert len({u.speaker for u in read_corpus(tmp_path)}) == speakers


def test_what_is_passed_over_is_named(tmp_path, caplog):
    caplog.set_level("INFO", "senone")
    read_corpus(make(tmp_path, {"a.wav": None, "a.mov": "", "a.txt": "go", "lost.txt": "no"}))
    assert "a.mov, lost.txt" in caplog.text
