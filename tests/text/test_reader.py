"""Written text as spoken words. The right readings here were written out, not computed."""

import random
import re
import string
from collections import Counter

import pytest

from senone.text.folding import fold
from senone.text.reader import Reader, bound, confidences_of, usual_words

LETTERS = set(string.ascii_lowercase)


def sentences(tokens):
    found = [""]
    for token in tokens:
        found = [
            f"{start} {' '.join(words)}".strip() for start in found for words in token.readings
        ]
    return [sentence.lower() for sentence in found]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("130", "one hundred thirty; a hundred and thirty; one thirty; one three oh"),
        ("100", "one hundred; a hundred"),
        ("15217", "fifteen thousand two hundred seventeen; one five two one seven"),
        ("1905", "nineteen oh five; nineteen hundred and five; one nine zero five"),
        ("2005", "two thousand five; two thousand and five; twenty oh five"),
        ("May 2", "may second; may the second; may two"),
        ("2 May", "second may; the second of may"),
        ("Chapter IV", "chapter four; chapter fourth"),
        ("Henry VIII", "henry eight; henry the eighth"),
        ("Henry V", "henry v; henry the fifth"),
        ("$5 million", "five million dollars"),
        ("$2.50", "two dollars fifty; two dollars and fifty cents; two fifty"),
        ("400 %", "four hundred percent"),
        ("R&B", "r and b"),
        ("A7", "a seven"),
        ("PM2.5", "p m two point five"),
        ("PS5 CO2 3D", "p s five c o two three d"),
        ("500lbs", "five hundred pounds"),
        ("1 kg", "one kilogram"),
        ("21°C", "twenty one degrees celsius; twenty one degrees"),
        ("2:40pm", "two forty p m; twenty to three p m"),
        ("9:00", "nine; nine o'clock"),
        ("1960s", "nineteen sixties"),
        ("2½", "two and a half"),
        ("0.5", "zero point five; point five"),
        ("555-1234", "five five five one two three four"),
        ("6'2", "six foot two; six feet two inches; six two"),
        ("12/25/2020", "december twenty fifth twenty twenty; twelve twenty five twenty twenty"),
        ("3/4/1999", "march fourth nineteen ninety nine; the third of april nineteen ninety nine"),
        ("2021-05-02", "may second twenty twenty one"),
        ("the LED", "the led; the l e d"),
    ],
)
def test_every_usual_way_of_saying_it_is_offered_with_the_usual_first(written, said):
    tokens = Reader(LETTERS, "en")(written)
    usual, *others = said.split("; ")
    assert sentences(tokens)[0] == usual
    assert set(others) <= set(sentences(tokens))
    assert "".join(token.written for token in tokens).replace(" ", "") == written.replace(" ", "")


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("de", "am 3. Mai", "am dritten mai"),
        ("de", "um 14:30", "um vierzehn uhr dreißig"),
        ("fr", "le 1er", "le premier"),
        ("es-MX", "2.5", "dos punto cinco"),
        ("es", "1,000", "mil"),
        ("ru", "5-й", "пятый"),
    ],
)
def test_other_languages(language, written, said):
    assert said in sentences(Reader(language=language)(written))


@pytest.mark.parametrize(
    ("written", "dropped"),
    [
        ("[00:00:01] it is so", {"[notes]": 1}),
        ("it is [pause 2 s] so {sic}", {"[notes]": 1, "{notes}": 1}),
        ("00:01:02.5 it is so #00:01:04-7#", {"time stamps": 2}),
        ("INTERVIEWER: (coughs) it is (0.5) so", {"speaker labels": 1, "(notes)": 2}),
        ("A: it is.\nSpeaker 2: so", {"speaker labels": 2, ".": 1}),
        ("SPEAKER_00 [00:01]: it is *laughs* so", {"speaker labels": 1, "(notes)": 1}),
        ("0:05\nit is\n0:09\nso", {"time stamps": 2}),
        ("it, is\u00ad so ❤", {",": 1, "\u00ad": 1, "❤": 1}),
    ],
)
def test_what_is_not_speech_is_left_out_and_counted(written, dropped):
    assert sentences(Reader((), "en")(written, counts := Counter())) == ["it is so"]
    assert counts == dropped


def test_what_may_or_may_not_be_speech_is_left_to_the_audio():
    assert sentences(Reader()("Note: go")) == ["note go", "go"]
    assert sentences(Reader()("go (toux)")) == ["go", "go toux"]


def test_text_in_capitals_is_not_taken_for_initialisms():
    tokens = Reader(LETTERS | {"the", "mix"}, "en")("THE MIX I")
    assert all(token.is_one_word for token in tokens)


@pytest.mark.parametrize("text", ["'ala k'a' !a", "ka: ta: ka", "n!ao ǂa |a", "t͡ʃaː kʰv̩˧ ma55"])
def test_marks_that_are_letters_stay_where_there_is_no_lexicon(text):
    assert usual_words(Reader()(text + ".")) == text.split()


def test_a_final_colon_that_the_lexicon_lists_stays():
    assert usual_words(Reader({"ka", "ka:", "at"})("ka: ka:, at: ka")) == ["ka:", "ka:", "at", "ka"]


@pytest.mark.parametrize(
    ("one", "other", "language"),
    [
        ("Işık", "ışık", None),
        ("ILIK", "ılık", "tr"),
        ("يك كتـــاب", "یک کتاب", None),
        ("می\u200cروم", "میروم", "fa"),
        ("क्\u200dया", "क्या", None),
        ("ştiinţă", "știință", "ro"),
    ],
)
def test_letters_that_differ_only_by_keyboard_or_case_match(one, other, language):
    assert fold(one, language) == fold(other, language)


def test_letters_that_a_language_tells_apart_do_not():
    assert fold("ILIK", "en") != fold("ılık", "en")
    assert fold("ي", "ps") != fold("ی", "ps")


def test_a_reference_is_read_as_it_was_heard():
    closest = Reader((), "en").closest_words
    assert closest("room 130 now", "room one thirty no") == ["room", "one", "thirty", "now"]
    assert closest("room 130", "room one forty") == ["room", "one", "hundred", "thirty"]


def test_a_recognisers_confidences_follow_its_words_into_expressions():
    tokens = Reader((), "en")("Pay $5 million [um] now")
    scored = [(" Pay", 0.9), (" $5", 0.8), (" million", 0.3), (" [um]", 0.1), (" now.", 0.7)]
    assert confidences_of(tokens, scored) == [0.9, 0.3, 0.7]
    assert confidences_of(tokens, scored[1:]) == [1, 1, 1]


def test_text_that_is_read_a_word_at_a_time_reads_the_same():
    read, text = Reader((), "en"), "pay $5 million on May 2 at 7 pm for 3 kg"
    pieces = [word for piece in bound(text).split(" ") for word in usual_words(read(piece))]
    assert pieces == usual_words(read(text))


@pytest.mark.parametrize("language", ["en", "de", "fr", "ru", "zh", "ar", "hi", "es-MX", None])
def test_any_text_is_read_in_order_and_no_digit_is_lost(language):
    rng, read = random.Random(language), Reader(LETTERS, language)
    pieces = [*"0011259.,:-/$%°&#'½٣ ", "  ", "th", "pm", "May ", "IV", "kg", "a", "B", "000", "s"]
    for _ in range(1500):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 9)))
        tokens, rest = read(text, has_notes=False), re.sub("[ ']", "", text)
        for token in tokens:
            assert token.readings, text
            assert all(token.readings), text
            written = re.sub("[ ']", "", token.written)
            rest = rest[rest.index(written) + len(written) :]
        kept = "".join(token.written for token in tokens)
        assert [*filter(str.isdigit, kept)] == [*filter(str.isdigit, text)], text


def test_what_a_web_page_leaves_in_a_text_is_read_as_it_was_shown():
    read = Reader(LETTERS, "en")
    left, shown = "it&#39;s 20℃ &amp; hot&nbsp;in R&D;", "it's 20°C & hot in R & D"
    assert usual_words(read(left)) == usual_words(read(shown))


def test_no_is_a_number_only_before_one():
    assert sentences(Reader((), "en")("No, No. 5")) == ["no number five", "no no five"]
