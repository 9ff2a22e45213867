"""Where things are, and how the tests run the product."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import senone

ROOT = Path(__file__).parents[2]
SAMPLE = Path(senone.__file__).parent / "sample"
HOME = Path(__file__).with_name("home.yaml")
QUICK = {"finetune.passes": 10, "network.layers": 3, "network.width": 128}


def require(present, reason):
    """Skip for want of data or a system package, except in CI, which must have them."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "senone", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
