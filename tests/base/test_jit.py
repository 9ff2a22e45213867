"""A kernel cache that is damaged, or on a full disk, only costs time."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import errno, os, sys
from senone.base.jit import kernel

@kernel
def double(number):
    return 2 * number

def fill_up(*_):
    raise OSError(errno.ENOSPC, "No space left on device")

if "full" in sys.argv:
    os.replace = fill_up
print(double(21), sum(double.stats.cache_hits.values()))
"""


def run(folder, *arguments):
    if not (script := folder / "program.py").exists():
        script.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, script, *arguments], env=environment).split()


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda data: b""),
        ("nbi", lambda data: data[:-9]),
        ("nbc", lambda data: data[:400] + bytes(2000) + data[2400:]),
    ],
)
def test_a_damaged_file_is_compiled_again_and_mended(tmp_path, suffix, damage):
    run(tmp_path)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(tmp_path), run(tmp_path)] == [[b"42", b"0"], [b"42", b"1"]]


def test_a_full_disk(tmp_path):
    assert run(tmp_path, "full") == [b"42", b"0"]
