import random

import pytest

from senone import SenoneError
from senone.lexicon import g2p
from senone.lexicon.file import read_lexicon
from senone.lexicon.g2p import LetterToSound
from senone.lexicon.lexicon import Lexicon
from senone.lexicon.pronouncer import Pronouncer


def parse(tmp_path, text):
    (tmp_path / "words.dic").write_text(text)
    return read_lexicon(tmp_path / "words.dic").entries


@pytest.mark.parametrize(
    "text",
    [
        "read R IY D\nread R EH D\n",
        "READ\tR IY D\nREAD(2)\tR  EH D",
        "read\tR\tIY\tD\nread\tR\tEH\tD\n",
        "read R IY\tD\nread  R EH D\t\n",
        ";;; note\n# note\nread R IY1 D # present\n\nread(2) R EH1 D\nread(3) R EH2 D\n",
        "read 1.0 R IY D\nread 0.25 R EH D\n",
        "read 0.99 0.1 1 1 R IY D\nread 1 R EH D\n",
        "READ [read] R IY D\nREAD [] R EH D\n",
        "read\t/R IY D/\nread\t/R EH D/\n",
        'read,R IY D\n"read","R EH D"\n',
        "read; R IY D\nread;R;EH;D\n",
        "read 1 R IY D\nread 1 R EH D\n",
        "read\tR IY D\t0.6\nread R EH D 1.0\n",
        "read\tverb\tR IY D\nread\tVBD\tR EH D\n",
        "read verb R IY D\nread (noun) R EH D\n",
        "read,R IY D,12\nread,R EH D,7\n",
        "read\t/R IY D/, /R EH D/\n",
        "read\tR IY D, R EH D\n",
        "read\t0.99\t0.1\t1.0\t1.2\tR IY D\nread\tR EH D\n",
    ],
)
def test_each_way_of_writing_a_lexicon(tmp_path, text):
    assert parse(tmp_path, text) == {"read": [("R", "IY", "D"), ("R", "EH", "D")]}


def test_digits_stay_where_they_are_phones_or_tones(tmp_path):
    assert parse(tmp_path, "eux 2\nys 1 s\nça s a\n") == (
        {"eux": [("2",)], "ys": [("1", "s")], "ça": [("s", "a")]}
    )
    assert parse(tmp_path, "高 g ao1\n马 m a3\n") == {"高": [("g", "ao1")], "马": [("m", "a3")]}
    assert parse(tmp_path, "chat t͡ʃ æ t\n#tag h æ ʃ\n")["chat"] == [("t͡ʃ", "æ", "t")]


def test_an_entry_of_two_words_gives_no_false_phone(tmp_path):
    assert parse(tmp_path, "ice cream\tAY S\nice\tAY S\nno N OW")["ice"] == [("AY", "S")]


def test_phones_that_are_not_spaced_are_refused(tmp_path):
    with pytest.raises(SenoneError, match="space between one phone"):
        parse(tmp_path, "".join(f"w{n}\t/wɝld{n}/\n" for n in range(300)))


def test_guesses_in_a_script_of_thousands_of_letters():
    rng = random.Random(0)
    sounds = {
        chr(0x4E00 + n): (f"i{rng.randrange(20)}", f"f{rng.randrange(150)}") for n in range(2000)
    }
    words = ["".join(rng.sample(list(sounds), rng.choice((2, 3)))) for _ in range(8050)]
    entries = {word: [sum(map(sounds.get, word), ())] for word in words}
    guesser = LetterToSound(Lexicon.of({word: entries[word] for word in words[50:]}))
    assert sum([guesser.guess(word)] == entries[word] for word in words[:50]) >= 47


def test_a_broken_line_is_named(tmp_path):
    with pytest.raises(SenoneError, match=r"words\.dic, line 3: 'no'"):
        parse(tmp_path, "yes Y EH S\n\nno\n")


def test_guesses_follow_the_rules_that_a_lexicon_shows():
    rng = random.Random(0)
    sounds = {"sh": "SH", "x": "K S", "ee": "IY", "a": "AA", "o": "OW", "t": "T", "m": "M"}

    def entry():
        parts = [
            rng.choice(group)
            for _ in range(3)
            for group in (("sh", "x", "t", "m"), ("ee", "a", "o"))
        ]
        return "".join(parts), [tuple(" ".join(map(sounds.get, parts)).split())]

    known = dict(entry() for _ in range(150))
    guesser = LetterToSound(Lexicon.of(known))
    new = {word: phones for word, phones in (entry() for _ in range(50)) if word not in known}
    assert {word: [guesser.guess(word)] for word in new} == new
    assert guesser.guess("tómá") == ("T", "OW", "M", "AA")
    assert guesser.guess("дом") == ()


def test_guesses_for_english(data):
    entries = dict(read_lexicon(data / "english" / "cmudict.dict").entries)
    held_out = {word: entries.pop(word) for word in list(entries)[::300]}
    guesser = LetterToSound(Lexicon.of(entries))
    right = sum(guesser.guess(word) in variants for word, variants in held_out.items())
    assert right / len(held_out) > 0.55


def test_what_is_learnt_from_a_large_lexicon_is_kept(monkeypatch):
    monkeypatch.setattr(g2p, "_SLOW_WORDS", 0)
    one, other = (Lexicon.of({"ab": [(a, "B")], "ba": [("B", a)]}) for a in ("A", "E"))
    assert LetterToSound(one).guess("aab") == ("A", "A", "B")
    assert LetterToSound(other).guess("aab") == ("E", "E", "B")
    assert LetterToSound(one, {"B"}).guess("aab") == ()
    monkeypatch.setattr(g2p, "_learn", None)
    assert LetterToSound(one).guess("aab") == ("A", "A", "B")


def test_new_entries_replace_old_ones_and_the_others_keep_their_costs():
    old = Lexicon.of({"a": [("EY",), ("AH",)], "b": [("B",)]}, {("a", ("AH",)): 1.5})
    both = old.updated(Lexicon.of({"b": [("B", "IY")], "c d": [("S",)]}))
    assert both.entries == {"a": [("EY",), ("AH",)], "b": [("B", "IY")], "c d": [("S",)]}
    assert (both.costs("a"), both.costs("z")) == ({("EY",): 0, ("AH",): 1.5}, {})


def test_letters_are_the_units_without_a_lexicon():
    pronounce = Pronouncer(Lexicon(), phones="abc")
    assert pronounce("Cáb's"[:-1]) == [("c", "a", "b")]
    assert pronounce("dab") == pronounce("42") == pronounce("3ab") == pronounce("<unk>") == []


@pytest.mark.parametrize(
    ("listed", "written"),
    [
        ("ırmak", "Irmak"),
        ("ещё", "Еще"),
        ("كتب", "كَتَبَ"),
        ("οδός", "ΟΔΟΣ"),
        ("می\u200cروم", "ميروم"),
    ],
)
def test_a_word_is_found_though_it_is_typed_another_way(tmp_path, listed, written):
    (tmp_path / "l.dic").write_text(f"{listed} a b\nother c\n")
    # The second is as a model of format 1 holds it, where less was folded.
    for lexicon in (
        read_lexicon(tmp_path / "l.dic"),
        Lexicon.of({listed.casefold(): [("a", "b")]}),
    ):
        pronouncer = Pronouncer(lexicon)
        assert (pronouncer(written), pronouncer.guessed) == ([("a", "b")], {})


def test_a_model_keeps_the_letters_that_it_was_trained_on():
    assert Pronouncer(Lexicon(), ("<sil>", "ي", "ك"))("یك") == [("ي", "ك")]
    assert Pronouncer(Lexicon(), ("<sil>", "ي", "ی"))("یي") == [("ی", "ي")]


def test_two_columns_that_could_be_the_phones_are_refused(tmp_path):
    with pytest.raises(SenoneError, match="columns 2 and 3"):
        parse(tmp_path, "read\tR IY D\tɹ i d\n")
