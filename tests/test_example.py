import subprocess
import sys

import kaldiio
import numpy as np
from helpers.builders import blobs
from helpers.environment import ROOT


def test_training_from_kaldi_archives(tmp_path):
    features, labels = blobs(0)
    names = [f"utt{index}" for index in range(len(features))]
    scp = str(tmp_path / "feats.scp")
    kaldiio.save_ark(str(tmp_path / "feats.ark"), dict(zip(names, features, strict=True)), scp)
    aligned = {name: own.astype(np.int32) for name, own in zip(names[1:], labels[1:], strict=True)}
    kaldiio.save_ark(str(tmp_path / "pdfs.ark"), aligned)
    script = ROOT / "examples" / "kaldi_features.py"
    options = ["--pdfs=6", "--set=network.layers=2", "--set=network.input_context=1"]
    subprocess.run(
        [sys.executable, script, scp, "pdfs.ark", scp, "out.ark", *options],
        cwd=tmp_path,
        check=True,
    )
    unaligned = dict(kaldiio.load_ark(str(tmp_path / "out.ark")))["utt0"]
    assert unaligned.shape == (len(labels[0]), 6)
    assert (unaligned[:, :4].argmax(axis=1) == labels[0]).mean() > 0.9
