import pytest

from senone import SenoneError
from senone.text.numerals import check_language
from senone.text.reader import Reader, usual_words


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "the 21st of 1,200.", "the twenty first of one thousand two hundred"),
        (
            "en-GB",
            "in 1984, 3.5% or $1",
            "in nineteen eighty four three point five percent or one dollar",
        ),
        ("en", "007 at 7:05 or 8:00", "zero zero seven at seven oh five or eight"),
        ("en", "an mp3, 1, 2", "an m p three one two"),
        ("en", "-5, 3-4, $5 million", "minus five three four five million dollars"),
        ("fr", "1 000 000", "un million"),
        ("pl", "3,5", "trzy przecinek pięć"),
        ("ru", "3,5", "три целых пять десятых"),
        ("es", "1.200 y 2,5", "mil doscientos y dos coma cinco"),
        ("es_MX", "1,000 y 20%", "mil y veinte por ciento"),
        ("nb", "3", "tre"),
        ("zh-TW", "20000", "二 萬"),
        ("ru", "из 12", "из двенадцать"),
        ("vi", "ma55 12", "ma55 mười hai"),
        ("zh", "第12个", "第 十 二 个"),
        (None, "call 911", "call 911"),
    ],
)
def test_digits_are_said_in_their_language(language, written, said):
    assert usual_words(Reader(language=language)(written)) == said.split()


def test_an_unknown_language_is_refused():
    with pytest.raises(SenoneError, match="'English'"):
        check_language("English")
