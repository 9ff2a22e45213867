import random

import pytest

from senone import score


def distance(one, other):
    row = list(range(len(other) + 1))
    for i, a in enumerate(one, 1):
        above, row = row, [i]
        for j, b in enumerate(other, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (a != b)))
    return row[-1]


def test_a_worked_example():
    result = score([("The cat sat.", "the hat sat down"), ("cat, dog", "hat dog"), ("no", "")])
    assert (result.words, result.substitutions, result.deletions, result.insertions) == (6, 2, 1, 1)
    assert result.wer == pytest.approx(100 * 4 / 6)
    assert result.cer == pytest.approx(100 * (6 + 1 + 2) / (11 + 7 + 2))
    assert result.confusions[0] == ("cat", "hat", 2)


@pytest.mark.parametrize("seed", range(40))
def test_errors_are_edit_distances(seed):
    rng = random.Random(seed)
    said, heard = (rng.choices(["a", "ab", "bc"], k=rng.randint(0, 8)) for _ in range(2))
    result = score([(" ".join(said), " ".join(heard))])
    assert result.word_errors == distance(said, heard)
    assert result.character_errors == distance(" ".join(said), " ".join(heard))


def test_a_six_hour_transcript():
    said = [f"w{number % 5000}" for number in range(60_000)]
    heard = ["x" * len(word) if number % 10 == 0 else word for number, word in enumerate(said)]
    result = score([(" ".join(said), " ".join(heard))])
    assert (result.substitutions, result.word_errors) == (6000, 6000)
    assert result.character_errors == sum(map(len, said[::10]))


def test_text_without_spaces_is_scored_by_character():
    result = score([("你好世界", "你好 世纪")], known={"你好", "世界"})
    assert (result.words, result.word_errors, result.characters) == (4, 1, 4)
