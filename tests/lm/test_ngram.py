import gzip
import math
import random
import tracemalloc

import pytest
from helpers.builders import sentence_cost

from senone import SenoneError
from senone.lm import estimate, read_lm

ARPA = """\\data\\
ngram 1=5
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.5\tyes\t-0.25
-0.75\tno

\\2-grams:
-0.1\t<s> yes
-0.2\tyes no

\\end\\
"""


@pytest.mark.parametrize(
    "saved",
    [
        ARPA.encode(),
        gzip.compress(ARPA.encode()),
        ARPA.replace("\n", " \r\n").encode("utf-8-sig"),
        ARPA.replace("\t", "   ").replace("=", " = ").strip().encode("utf-16"),
        ("It begins with \\data\\\n\\1-grams:\np w\n" + ARPA).encode(),
    ],
)
def test_arpa_however_it_was_saved(tmp_path, saved):
    (tmp_path / "lm").write_bytes(saved)
    lm = read_lm(tmp_path / "lm")
    assert sentence_cost(lm, ["yes", "no"]) == pytest.approx((0.1 + 0.2 + 1) * math.log(10))
    assert sentence_cost(lm, ["no", "yes"]) == pytest.approx((1.25 + 0.5 + 1.25) * math.log(10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARPA[: ARPA.index("-0.2\tyes no")], "line 13: the file ends"),
        (ARPA.replace("-0.75\tno\n", ""), "line 11: found 4 of the 5"),
        (ARPA.replace("-0.75", "nan"), "line 10: expected a log probability"),
        (ARPA.replace("-0.2\tyes no", "-0.2\tyes"), "line 14: expected"),
        (ARPA.replace("\\data\\", ""), "data"),
    ],
)
def test_a_damaged_arpa_file_is_refused_by_line(tmp_path, text, message):
    (tmp_path / "lm").write_text(text)
    with pytest.raises(SenoneError, match=message):
        read_lm(tmp_path / "lm")


def test_truncated_gzip_is_refused(tmp_path):
    (tmp_path / "lm.gz").write_bytes(gzip.compress(ARPA.encode())[:-20])
    with pytest.raises(SenoneError, match="gzip data is damaged"):
        read_lm(tmp_path / "lm.gz")


def test_kneser_ney_worked_example():
    # Too little text to estimate discounts, so counts of 1 and 2 lose 0.5 and 1. Distinct words
    # before a, b and </s> number 1, 2 and 1; the 2 freed of those 4 are spread over the 3 words.
    lm = estimate([["a", "b"], ["a", "b"], ["b"]], order=2)
    a, b, end = 0.5 / 4 + 0.5 / 3, 1 / 4 + 0.5 / 3, 0.5 / 4 + 0.5 / 3
    expected = (1 / 3 + 0.5 * a) * (1 / 2 + 0.5 * b) * (1.5 / 3 + 0.5 * end)
    assert math.exp(-sentence_cost(lm, ["a", "b"])) == pytest.approx(expected)
    expected = (0.5 / 3 + 0.5 * b) * (0.5 * a) * (0.5 * end)
    assert math.exp(-sentence_cost(lm, ["b", "a"])) == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("count", [1, 5, 300])
def test_every_history_gives_a_distribution(order, count):
    rng = random.Random(count)
    weights = [1 / rank**2 for rank in range(1, 27)]
    sentences = [
        rng.choices("abcdefghijklmnopqrstuvwxyz", weights, k=rng.randint(1, 6))
        for _ in range(count)
    ]
    lm = estimate(sentences, order)
    table = lm.table()

    def probability(history, word):
        if (*history, word) in table:
            return math.exp(-table[*history, word][0])
        return math.exp(-table.get(history, (0, 0))[1]) * probability(history[1:], word)

    for history in {gram[:-1] for gram in table}:
        total = sum(probability(history, word) for word in range(1, len(lm.vocabulary)))
        assert total == pytest.approx(1, abs=1e-5)


def test_text_keeps_each_words_commonest_spelling(tmp_path):
    (tmp_path / "lm.txt").write_text("The cat saw Anna.\n\nAnna saw the cat, the end")
    assert set(read_lm(tmp_path / "lm.txt").vocabulary[2:]) == {"the", "cat", "saw", "Anna", "end"}


def test_only_spaces_and_tabs_divide_an_arpa_files_fields(tmp_path):
    (tmp_path / "lm").write_text(ARPA.replace("yes", "new\u00a0york").replace("no", "\u3000"))
    assert read_lm(tmp_path / "lm").vocabulary[3:] == ("new\u00a0york", "\u3000")


def test_counting_in_pieces_changes_nothing(monkeypatch):
    rng = random.Random(0)
    sentences = [rng.choices("aAbcdefg", k=rng.randint(0, 6)) for _ in range(400)]
    whole = estimate(sentences, 4)
    monkeypatch.setattr("senone.lm.kneser_ney._WORDS_AT_ONCE", 10)
    pieces = estimate(iter(sentences), 4)
    assert (pieces.vocabulary, pieces.table()) == (whole.vocabulary, whole.table())


def test_text_takes_memory_by_its_different_ngrams(tmp_path):
    (tmp_path / "lm.txt").write_text(
        "".join(f"turn on {a} {b}\n" for a in "abc" for b in "de") * 50_000
    )
    tracemalloc.start()
    read_lm(tmp_path / "lm.txt")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # The 1.2 million words, as a list of lists, would take over 80 MB.


@pytest.mark.parametrize(
    "text", [ARPA.replace("1=5", "1=2000"), " ".join(f"w{n}x" for n in range(999))]
)
def test_more_ngrams_than_memory_allows_are_refused(tmp_path, monkeypatch, text):
    monkeypatch.setattr("senone.lm.ngram.memory_size", lambda: 4 << 20)
    (tmp_path / "lm").write_text(text)
    with pytest.raises(SenoneError, match="lm: has over 1,171 different n-grams"):
        read_lm(tmp_path / "lm")


def test_text_offers_each_way_of_saying_its_numbers(tmp_path):
    (tmp_path / "lm.txt").write_text("[00:01] A: go to room 130 now")
    lm = read_lm(tmp_path / "lm.txt", language="en")
    grams = {" ".join(lm.vocabulary[word] for word in gram) for gram in lm.table()}
    assert grams >= {"<s> go to", "room one thirty", "a hundred and", "three oh now"}
