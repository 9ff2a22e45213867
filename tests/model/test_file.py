import json
import os

import numpy as np
import pytest
import safetensors.numpy

import senone
from senone import SenoneError
from senone.base import tensorfile
from senone.decoding import graph_cache


def test_a_model_is_saved_and_loaded_whole(model_path, tmp_path):
    senone.save(senone.load(model_path), tmp_path / "new" / "copy.senone")
    assert (tmp_path / "new" / "copy.senone").read_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("seed", range(20))
def test_any_truncation_or_flipped_bit_is_refused(model_path, tmp_path, seed):
    rng = np.random.default_rng(seed)
    data = bytearray(model_path.read_bytes())
    at = int(len(data) * rng.random() ** 4)
    if seed % 2:
        del data[at:]
    else:
        data[at] ^= 1 << rng.integers(8)
    (tmp_path / "m.senone").write_bytes(data)
    with pytest.raises(SenoneError, match=r"m\.senone: not a usable senone model"):
        senone.load(tmp_path / "m.senone")


def test_foreign_files_are_refused(tmp_path):
    safetensors.numpy.save_file({"weights": np.zeros(3)}, tmp_path / "other")
    with pytest.raises(SenoneError, match="not written by senone"):
        senone.load(tmp_path / "other")
    with pytest.raises(SenoneError, match="cannot read it"):
        senone.load(tmp_path)


def rewritten(model_path, tmp_path, header_changes=(), tensor_changes=()):
    header, tensors = tensorfile.read(model_path)
    for name, change in dict(tensor_changes).items():
        tensors[name] = change(tensors[name])
    header = json.dumps(json.loads(header) | dict(header_changes)).encode()
    tensorfile.write(tmp_path / "m.senone", header, tensors)
    return tmp_path / "m.senone"


@pytest.mark.parametrize(
    ("header", "tensors"),
    [
        ({"stride": 0}, {}),
        ({"sample_rate": 8000}, {}),
        ({"phones": ["<sil>"]}, {}),
        ({"taps": []}, {}),
        ({"lm_order": 7}, {}),
        ({}, {"tree.roots": lambda roots: roots - 1000}),
        ({}, {"tree.nodes": np.zeros_like}),
        ({}, {"lm.1.words": lambda words: words + 1000}),
        ({}, {"layer.1.weights": lambda weights: weights[:-1]}),
        ({}, {"layer.1.weights": lambda weights: weights.astype(np.float32)}),
        ({}, {"lexicon": lambda data: data[:-3]}),
    ],
)
def test_inconsistent_contents_are_refused_despite_a_right_checksum(
    model_path, tmp_path, header, tensors
):
    with pytest.raises(SenoneError, match="not a usable"):
        senone.load(rewritten(model_path, tmp_path, header, tensors))


def test_a_later_format_asks_for_an_upgrade(model_path, tmp_path):
    with pytest.raises(SenoneError, match=r"version 99.*Upgrade"):
        senone.load(rewritten(model_path, tmp_path, {"format_version": 99, "taps": None}))


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_save_keeps_the_old_file(model_path, tmp_path, monkeypatch, fault):
    def fail(_):
        raise fault

    (tmp_path / "m.senone").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, SenoneError)):
        senone.save(senone.load(model_path), tmp_path / "m.senone")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"m.senone": b"old"}


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
def test_saving_over_a_private_model_keeps_it_private(model_path, tmp_path):
    (tmp_path / "m.senone").touch(mode=0o600)
    senone.save(senone.load(model_path), tmp_path / "m.senone")
    assert (tmp_path / "m.senone").stat().st_mode & 0o777 == 0o600


def test_graphs_are_cached_by_content_and_rebuilt_when_damaged(model_path, tmp_path, monkeypatch):
    built, build = [], graph_cache.compile_graph
    monkeypatch.setattr(graph_cache, "compile_graph", lambda *a: built.append(1) or build(*a))
    monkeypatch.setenv("SENONE_CACHE", str(tmp_path / "cache"))
    for text, builds in (("call one", 1), ("call one", 1), ("call two", 2), ("call one", 2)):
        (tmp_path / "lm.txt").write_text(text)
        senone.Recognizer(model_path, lm=tmp_path / "lm.txt")
        assert len(built) == builds
    for entry in (tmp_path / "cache").rglob("*.graph"):
        entry.write_bytes(entry.read_bytes()[:-1])
    senone.Recognizer(model_path, lm=tmp_path / "lm.txt")
    monkeypatch.setenv("SENONE_CACHE", str(tmp_path / "lm.txt" / "cannot be made"))
    senone.Recognizer(model_path, lm=tmp_path / "lm.txt")
    assert len(built) == 4
