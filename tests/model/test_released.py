"""Files that earlier releases saved. `format-1.senone` is 0.3.0's `english-tiny`, with ten words.

The bundled models' notice covers it.
"""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import senone
from senone.features import FeatureStream
from senone.network import NetworkStream, pack

FORMAT_1 = Path(__file__).with_name("format-1.senone")


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_of_format_1_scores_as_it_did_in_version_0_3_0(saved_again, tmp_path):
    time, model = np.arange(32000), senone.load(FORMAT_1)
    if saved_again:
        senone.save(model, tmp_path / "again.senone")
        model = senone.load(tmp_path / "again.senone")
    chirps = (time**2 * (time // 4000 + 1) // 97 % 2000 - 1000) * (time % 5000 // 400)
    stream = FeatureStream(model.front_end)
    features = np.concatenate((stream.push(chirps.astype(np.int16)), stream.finish()))
    scores = NetworkStream(pack(model.network)).whole(features).astype("<i4")
    assert hashlib.sha256(scores.tobytes()).hexdigest()[:16] == "abb334b1840e53c9"
