import dataclasses
import os
import platform
import subprocess
import sys

import llvmlite.binding
import numpy as np
import pytest
from helpers.environment import ROOT, require
from helpers.kernel_check import check, random_network

from senone.network import NetworkStream, Tap, pack

SCRIPT = str(ROOT / "tests" / "helpers" / "kernel_check.py")


def instructions_used(python, cache, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    done = subprocess.run([*python, SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("seed", range(40))
def test_equals_shift_and_add_in_any_chunks(seed):
    check(seed)


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("avx512-vnni", "avx512f avx512bw avx512vnni"),
        ("avx-vnni", "avx2 avxvnni"),
        ("avx2", "avx2"),
        ("portable", ""),
    ],
)
def test_each_instruction_set_equals_shift_and_add(name, features, tmp_path):
    host = llvmlite.binding.get_host_cpu_features()
    if not all(host.get(feature) for feature in features.split()):
        pytest.skip(f"this CPU cannot run {name}")
    flags = ",".join(f"+{feature}" for feature in features.split())
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": flags}
    assert instructions_used([sys.executable], tmp_path, **variables) == name


@pytest.mark.skipif(platform.machine() != "x86_64", reason="ARM machines test it natively")
def test_arm_dot_product_equals_shift_and_add_under_emulation(tmp_path):
    python = ROOT / ".arm" / "python"
    require(python.exists(), "needs an emulated ARM Python: run scripts/arm-python")
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "+neon,+dotprod"}
    assert instructions_used([python], tmp_path, **variables) == "arm-dotprod"


@pytest.mark.parametrize(
    "damage",
    [
        lambda layer: {"taps": (Tap(9, 0),)},
        lambda layer: {"taps": tuple(Tap(source, 1000) for source, _ in layer.taps)},
        lambda layer: {"weights": layer.weights[:, 1:]},
        lambda layer: {"thresholds": layer.thresholds[:, 1:]},
        lambda layer: {"thresholds": np.full_like(layer.thresholds, -(2**31))},
    ],
)
def test_inconsistent_networks_never_reach_the_kernel(damage):
    network = random_network(np.random.default_rng(1))
    first = dataclasses.replace(network.layers[0], **damage(network.layers[0]))
    with pytest.raises(ValueError, match="layer 0"):
        dataclasses.replace(network, layers=(first, *network.layers[1:]))


def test_features_of_the_wrong_width_are_refused():
    network = random_network(np.random.default_rng(1))
    with pytest.raises(ValueError, match="shape"):
        NetworkStream(pack(network)).push(np.zeros((6, network.bands + 1), np.uint8))
