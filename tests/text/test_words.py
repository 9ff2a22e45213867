import unicodedata

import pytest

from senone.text.folding import fold
from senone.text.words import join_words, letters, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello, world! “Yes”—no… (well)", "Hello world Yes no well"),
        ("one,two;three/four", "one two three four"),
        ("don’t say 'the dogs' or ‘it’s’", "don’t say the dogs or it’s"),
        ("the dogs' bowl", "the dogs' bowl"),
        ("'aina ta:ta col·lecció well-known", "'aina ta:ta col·lecció well-known"),
        ("¿Qué tal? ¡Bien!", "Qué tal Bien"),
        ("नमस्ते, दुनिया।", "नमस्ते दुनिया"),
        ("yes [door slams] <noise> no", "yes no"),
        ("soft\u00adware\u00a0is \u200ehere", "software is here"),
        ("你好，世界 ok", "你 好 世 界 ok"),
        (" - ... ❤️", ""),
        ("ինչո՞ւ don´t ta꞉ta ma˥ma˩", "ինչու don´t ta꞉ta ma˥ma˩"),
        ('צה״ל "צה"ל" ג׳ירפה', 'צה״ל צה"ל ג׳ירפה'),
    ],
)
def test_punctuation_goes_and_letters_stay(text, words):
    assert split_words(text) == words.split()


def test_the_lexicon_decides_doubtful_punctuation():
    known = {"!xoo", "a", "a.", "a.m.", "plan", "ice", "cream", "c++"}
    assert split_words("!Xoo, plan A. ice-cream a.m. C++", known) == (
        ["!Xoo", "plan", "A", "ice", "cream", "a.m.", "C++"]
    )


@pytest.mark.parametrize(
    "text", ["'ama ke ta' lo", "'cause I'm goin' home", "c++ & c", "<ilaY >ana"]
)
def test_listed_words_keep_their_punctuation(text):
    assert split_words(text + ".", set(text.lower().split())) == text.split()


def test_text_without_spaces_is_split_by_the_lexicon_and_joined_again():
    words = split_words("你好世界啊 ok", {"你好", "世界"})
    assert words == ["你好", "世界", "啊", "ok"]
    assert join_words(words) == "你好世界啊 ok"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("CAFÉ", unicodedata.normalize("NFD", "café")),
        ("it’s", "IT'S"),
        ("don´t", "don`t"),
        ("Straße", "STRASSE"),
        ("İzmir", "izmir"),
    ],
)
def test_spellings_that_match(one, other):
    assert fold(one) == fold(other)


def test_accents_still_tell_words_apart():
    assert fold("sí") != fold("si")


def test_letters():
    assert letters("a-ñ'") == ("a", "ñ", "'")
    assert len(letters("한")) == 3
