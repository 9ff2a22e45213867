"""The package as users install it: outside the checkout, and without torch."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers.environment import ROOT, SAMPLE


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs `senone` from a wheel, in a new environment that holds only its requirements."""
    folder = tmp_path_factory.mktemp("installed")
    for command in (
        (sys.executable, "-m", "build", "--outdir", folder, ROOT),
        (sys.executable, "-m", "venv", folder / "venv"),
    ):
        done = run(*command)
        assert done.returncode == 0, done.stderr
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    done = run(programs / "python", "-m", "pip", "install", "--no-compile", *folder.glob("*.whl"))
    assert done.returncode == 0, done.stderr
    assert run(programs / "python", "-c", "import torch").returncode != 0
    environment = os.environ | {"SENONE_CACHE": str(folder / "cache")}
    return folder, lambda *arguments: run(
        programs / "senone", *arguments, cwd=folder, env=environment
    )


def test_recognition_needs_no_torch(installed, model_path, recognizer):
    folder, senone = installed
    sample = next(folder.glob("venv/**/senone/sample/test.jsonl"))
    done = senone("eval", model_path, sample, "--json")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Compiling kernels") == 1
    assert json.loads(done.stdout)["wer"] == round(
        recognizer.evaluate(SAMPLE / "test.jsonl").wer, 2
    )


def test_training_without_torch_says_what_to_install(installed):
    done = installed[1]("demo")
    assert done.returncode == 1
    assert "[train]" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_recipes_are_installed_and_the_sample_is_small(installed):
    assert next(installed[0].glob("venv/**/senone/training/recipes/default.toml")).is_file()
    assert sum(path.stat().st_size for path in SAMPLE.rglob("*")) < 2_000_000


def test_the_bundled_models_work_straight_after_installing(installed, data):
    folder, senone = installed
    coffee = data / "coffee"
    order = min((coffee / "untranscribed").iterdir())
    for name in ("english", "english-tiny"):
        done = senone(
            "transcribe", name, order, "--grammar", coffee / "coffee.yaml", "--format=jsonl"
        )
        assert json.loads(done.stdout)["intent"] == "orderDrink"
        assert (
            next(folder.glob(f"venv/**/senone/model/bundled/{name}.senone")).stat().st_size
            < 6_000_000
        )
    assert senone("export", name, "--grammar", coffee / "coffee.yaml", "-o", "c").returncode == 0
    assert (folder / "c" / "Makefile").is_file()
    assert next(folder.glob("venv/**/senone/model/bundled/NOTICE")).is_file()


@pytest.mark.skipif(sys.platform != "linux", reason="names the cache folders of Linux")
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "SENONE_CACHE"])
def test_kernels_are_kept_though_the_package_cannot_be_written(tmp_path, variable):
    """A file where a folder must go stops even the superuser."""
    package, blocked = tmp_path / "senone", tmp_path / "blocked"
    shutil.copytree(SAMPLE.parent, package, ignore=shutil.ignore_patterns("__pycache__", "bundled"))
    for path in (blocked, *(own.with_name("__pycache__") for own in package.rglob("__init__.py"))):
        path.touch()
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(blocked))
    environment |= {"NUMBA_CACHE_DIR": "", variable: str(tmp_path / "cache")}
    command = sys.executable, "-m", "senone", "check", package / "sample" / "test.jsonl"
    runs = [run(*command, cwd=tmp_path, env=environment) for _ in range(2)]
    assert [done.returncode for done in runs] == [0, 0], runs
    assert ["Compiling kernels" in done.stderr for done in runs] == [True, False]
