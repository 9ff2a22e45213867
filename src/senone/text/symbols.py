"""The words for symbols, units and abbreviations. Where there are several, the usual is first."""

from senone.text.folding import base_code

# In the order of _SYMBOLS, whose last is the colon of a time. A slash divides a symbol's forms.
_SYMBOLS = "% & + = ° € $ £ @ . :"
_SYMBOL_WORDS = {
    "en": "percent/per cent, and, plus, equals, degrees/degree, euros/euro, dollars/dollar, "
    "pounds/pound, at, point/dot",
    "de": "Prozent, und, plus, gleich, Grad, Euro, Dollar, Pfund, at, Punkt, Uhr",
    "nl": "procent, en, plus, is, graden/graad, euro, dollar, pond, apenstaartje/at, punt, uur",
    "fr": "pour cent, et, plus, égale, degrés/degré, euros/euro, dollars/dollar, livres/livre, "
    "arobase, point, heures/heure",
    "es": "por ciento, y, más, igual a, grados/grado, euros/euro, dólares/dólar/pesos/peso, "
    "libras/libra, arroba, punto, y",
    "it": "per cento, e, più, uguale, gradi/grado, euro, dollari/dollaro, sterline/sterlina, "
    "chiocciola, punto, e",
    "pt": "por cento, e, mais, igual a, graus/grau, euros/euro, dólares/dólar, "
    "libras/libra, arroba, ponto, e/horas",
    "sv": "procent, och, plus, är lika med, grader/grad, euro, dollar, pund, snabel-a",
    "pl": "procent, i, plus, równa się, stopni/stopnie/stopień, euro, dolarów/dolary/dolar, "
    "funtów/funty/funt, małpa",
    "ru": "процентов/процента/процент, и, плюс, равно, градусов/градуса/градус, евро, "
    "долларов/доллара/доллар, фунтов/фунта/фунт, собака",
}
CURRENCIES = "€$£"
ENGLISH_CENTS = {"€": "cents", "$": "cents", "£": "pence"}
ENGLISH_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
ENGLISH_MONTHS = "|".join([*ENGLISH_MONTH_NAMES, "sept", *(m[:3] for m in ENGLISH_MONTH_NAMES)])


def _table(text: str) -> dict[str, list[str]]:
    entries = (entry.strip().split(" ", 1) for entry in text.split(","))
    return {key: forms.split("|") for key, forms in entries}


# Each in the plural, and then in the singular.
ENGLISH_UNITS = _table(
    "lb pounds|pound, lbs pounds|pound, oz ounces|ounce, kg kilograms|kilogram|kilos|kilo, "
    "g grams|gram, mg milligrams|milligram, km kilometers|kilometer, m meters|meter|million, "
    "cm centimeters|centimeter, mm millimeters|millimeter, mi miles|mile, ft feet|foot, "
    "in inches|inch, l liters|liter, ml milliliters|milliliter, mph miles per hour|miles an hour, "
    "km/h kilometers per hour|kilometers an hour, kph kilometers per hour|kilometers an hour, "
    "hz hertz, khz kilohertz, mhz megahertz, ghz gigahertz, kb kilobytes|kilobyte, "
    "mb megabytes|megabyte, gb gigabytes|gigabyte|gigs, tb terabytes|terabyte, w watts|watt, "
    "kw kilowatts|kilowatt, kwh kilowatt hours|kilowatt hour, v volts|volt, db decibels|decibel, "
    "s seconds|second, sec seconds|second, secs seconds|second, ms milliseconds|millisecond, "
    "min minutes|minute, mins minutes|minute, h hours|hour, hr hours|hour, hrs hours|hour, "
    "k thousand, bn billion, x times|by, °c degrees celsius|degree celsius|degrees|degrees C, "
    "°f degrees fahrenheit|degree fahrenheit|degrees|degrees F, ¢ cents|cent"
)
ENGLISH_ABBREVIATIONS = _table(
    "mr mister, mrs missus, dr doctor|drive, vs versus, st saint|street, prof professor, "
    "etc et cetera, jr junior, sr senior, ave avenue, mt mount, no number|no"
)
ENGLISH_DENOMINATORS = {2: ("half", "halves"), 4: ("quarter", "quarters")}


def symbol_words(symbol: str, language: str | None) -> list[str]:
    """Empty if it has none in that language."""
    words = _SYMBOL_WORDS.get(base_code(language), "").split(", ")
    forms = dict(zip(_SYMBOLS.split(), words, strict=False)).get(symbol)
    return forms.split("/") if forms else []
