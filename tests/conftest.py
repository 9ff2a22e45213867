import os

import pytest
from helpers.builders import read_samples
from helpers.environment import QUICK, ROOT, SAMPLE, require

import senone
from senone.corpus import read_corpus

os.environ.setdefault("GOMP_SPINCOUNT", "1000")  # As the command line does.
# The hub's client overflows on a timeout of over 24 days, which is how some caches say "never".
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 1_000_000:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "1000000"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENONE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "needs the speech corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "sample.senone"
    senone.train(SAMPLE / "train.jsonl", path, settings=QUICK)
    return path


@pytest.fixture(scope="session")
def recognizer(model_path):
    return senone.Recognizer(model_path)


@pytest.fixture(scope="session")
def spoken():
    """The sample's test utterances, as (text, int16 samples)."""
    return [(u.text, read_samples(u.clip)) for u in read_corpus(SAMPLE / "test.jsonl")]
