import gzip
import random

import pytest

from senone import SenoneError
from senone.base import files
from senone.base.files import iterate_lines, read_lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_are_the_same_wherever_a_block_ends(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(files, "_BLOCK", 7)
    rng = random.Random(0)
    lines = ["".join(rng.choices("aé€ ", k=rng.randint(1, 20))) for _ in range(200)]
    text = "".join(line + rng.choice(["\n", "\r\n", "\r"]) for line in lines)
    for save in (bytes, gzip.compress):
        (tmp_path / "a").write_bytes(save(text.encode(encoding)))
        assert read_lines(tmp_path / "a", "cp1252") == [*lines, ""]


@pytest.mark.parametrize("save", [bytes, gzip.compress])
@pytest.mark.parametrize("limit", [{"most_bytes": 2 << 20}, {"most_lines": 1 << 20}])
def test_a_file_past_a_limit_is_refused_before_its_first_line(tmp_path, save, limit):
    (tmp_path / "a").write_bytes(save(b"a\n" * (1 << 20)))
    assert next(iterate_lines(tmp_path / "a", **limit)) == "a"
    (tmp_path / "a").write_bytes(save(b"a\n" * (1 + (1 << 20))))
    with pytest.raises(SenoneError, match=r"over the limit of (2 MiB|1,048,576 lines)"):
        next(iterate_lines(tmp_path / "a", **limit))
