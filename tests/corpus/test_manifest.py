import gzip
import unicodedata

import pytest

from senone import SenoneError
from senone.audio.clips import Clip
from senone.corpus import Utterance, read_corpus

ROWS = (
    '{"audio_filepath": "a b/é.wav", "text": "más", "speaker": 7, "duration": 1.5}\n'
    '{"text": "", "audio_filepath": "c.wav", "offset": 2, "duration": 0.5, "extra": []}\n'
)


@pytest.mark.parametrize(
    "saved",
    [
        ROWS.encode(),
        ROWS.encode("utf-8-sig"),
        ROWS.encode("utf-16"),
        ("\ufeff" + ROWS).encode("utf-16-be"),
        ROWS.replace("\n", "\r\n\r\n").encode(),
        ROWS.replace("\n", "\r").encode(),
        ROWS.strip().encode(),
        gzip.compress(ROWS.encode()),
        f"[\n{','.join(ROWS.splitlines())}\n]".encode(),
    ],
)
def test_a_manifest_however_it_was_saved(tmp_path, saved):
    (tmp_path / "m.jsonl").write_bytes(saved)
    assert read_corpus(tmp_path / "m.jsonl") == [
        Utterance("a b/é.wav", Clip(tmp_path / "a b" / "é.wav"), "más", "7"),
        Utterance("c.wav", Clip(tmp_path / "c.wav", 2, 0.5), ""),
    ]


def test_a_legacy_encoding_is_named_and_never_guessed(tmp_path):
    (tmp_path / "m.jsonl").write_bytes(ROWS.encode("cp1252"))
    with pytest.raises(SenoneError, match=r"m\.jsonl.*--encoding"):
        read_corpus(tmp_path / "m.jsonl")
    assert read_corpus(tmp_path / "m.jsonl", "cp1252")[0].text == "más"
    (tmp_path / "m.jsonl").write_bytes(ROWS.encode())
    assert read_corpus(tmp_path / "m.jsonl", "cp1252")[0].text == "más"


def test_the_first_part_of_a_file_needs_no_offset(tmp_path):
    (tmp_path / "m.jsonl").write_text(ROWS.replace("a b/é", "c"), encoding="utf-8")
    assert read_corpus(tmp_path / "m.jsonl")[0].clip == Clip(tmp_path / "c.wav", 0, 1.5)


@pytest.mark.parametrize(
    "row", ['{"text": "a"}', '{"audio_filepath": "a.wav", "te', "[]", "[" * 100_000]
)
def test_a_broken_row_is_named_by_line(tmp_path, row):
    (tmp_path / "m.jsonl").write_text(ROWS + row)
    with pytest.raises(SenoneError, match=r"m\.jsonl, line 3"):
        read_corpus(tmp_path / "m.jsonl")


def test_a_folder(tmp_path):
    files = {
        "ann/1.wav": "",
        "ann/1.txt": "one\r\ntwo\r\n",
        "ann/._1.wav": "",
        ".DS_Store": "",
        "bob/1.WAV": "",
        "bob/1.LAB": "three",
        "bob/take.2.flac": "",
        "bob/take.2.flac.txt": "four",
        "é.mp3": "",
        unicodedata.normalize("NFD", "é.txt"): "five",
        "README.txt": "",
        "untold.m4a": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "ann" / "loop").symlink_to(tmp_path)
    assert {(u.clip.path.name, u.text, u.speaker) for u in read_corpus(tmp_path)} == {
        ("1.wav", "one\ntwo", "ann"),
        ("1.WAV", "three", "bob"),
        ("take.2.flac", "four", "bob"),
        ("é.mp3", "five", None),
        ("untold.m4a", None, None),
    }


def test_nothing_to_read(tmp_path):
    with pytest.raises(SenoneError, match="holds no recordings"):
        read_corpus(tmp_path)
    with pytest.raises(SenoneError, match="No such file"):
        read_corpus(tmp_path / "missing")
