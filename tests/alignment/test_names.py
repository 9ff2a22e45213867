from pathlib import PureWindowsPath

from helpers.builders import make
from helpers.environment import run_cli

import senone
from senone.alignment.names import below_common_folder


def test_a_corpus_on_two_drives():
    paths = [PureWindowsPath(path) for path in ("C:/x/a.wav", "D:/x/a.wav")]
    assert [p.as_posix() for p in below_common_folder(paths).values()] == ["C/x/a.wav", "D/x/a.wav"]


def test_ctm_has_kaldis_ids_and_is_in_sclites_order(model_path, spoken, tmp_path):
    (text, samples), seconds = spoken[0], len(spoken[0][1]) / 16000
    files = {
        "a.wav": [*samples / 32768] * 2,
        "wav.scp": "z a.wav\ny a.wav",
        "reco2file_and_channel": "z call A\ny call B",
        "segments": f"u y 0 {seconds}\nv z {seconds} -1\nw z 0 {seconds}",
        "text": "".join(f"{key} {text}\n" for key in "uvw"),
    }
    senone.align(model_path, make(tmp_path / "c", files), tmp_path, format="ctm")
    printed = run_cli("transcribe", model_path, tmp_path / "c", "--format=ctm").stdout
    for ctm in ((tmp_path / "words.ctm").read_text(), printed):
        rows = [
            (name, side, float(start)) for name, side, start, *_ in map(str.split, ctm.splitlines())
        ]
        count = len(text.split())
        assert [row[:2] for row in rows] == [("call", "A")] * 2 * count + [("call", "B")] * count
        assert rows == sorted(rows)


def test_names_that_differ_only_by_a_space_get_ids_of_their_own(model_path, spoken, tmp_path):
    for stem in ("take 1", "take_1"):
        make(tmp_path / "c", {f"{stem}.wav": spoken[0][1], f"{stem}.txt": spoken[0][0]})
    senone.align(model_path, tmp_path / "c", tmp_path, format="ctm")
    assert len({line.split()[0] for line in (tmp_path / "words.ctm").read_text().splitlines()}) == 2
