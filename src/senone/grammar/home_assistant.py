"""Home Assistant's sentence files: YAML, with templates that hassil parses."""

import json
import re
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
import yaml
from hassil import expression, parse_sentence
from hassil.parser import ParseError

from senone.grammar.nodes import (
    AnyOrder,
    Choice,
    GrammarError,
    Meaning,
    Node,
    Repeat,
    Rule,
    Series,
    Tag,
    optional,
)
from senone.text.numerals import ways_to_say

_LARGEST_AMOUNT = 100  # A range that goes higher may be of rooms or codes, said digit by digit.
MAX_RANGE = 10_000

_Scalar = str | int | float | bool | None
_Value = _Scalar | list[_Scalar] | dict[str, _Scalar]
_Text = str | int | float


class _Entry(msgspec.Struct):
    said: _Text = msgspec.field(name="in")
    out: _Value | msgspec.UnsetType = msgspec.UNSET
    context: dict[str, Any] = {}


class _Range(msgspec.Struct):
    first: int = msgspec.field(name="from")
    to: int
    step: Annotated[int, msgspec.Meta(gt=0)] = 1
    fractions: Literal["halves", "tenths"] | None = None
    multiplier: float | None = None
    words_language: str | None = None


class _List(msgspec.Struct):
    values: list[_Text | _Entry] = []
    range: _Range | None = None
    wildcard: bool = False


class _Definitions(msgspec.Struct, kw_only=True):
    lists: dict[str, _List] | None = None
    expansion_rules: dict[str, _Text] | None = None


class _Block(_Definitions):
    sentences: list[_Text]
    slots: dict[str, _Value] = {}
    requires_context: dict[str, Any] = {}
    excludes_context: dict[str, Any] = {}


class _Intent(msgspec.Struct):
    data: list[_Block]


class _File(_Definitions):
    intents: dict[str, _Intent]
    language: str | None = None
    skip_words: list[str] | None = None


class _Loader(yaml.SafeLoader):
    """Reads on, off, yes, no, 1:30 and 007 as the text that they are in a grammar."""

    yaml_implicit_resolvers = {}  # noqa: RUF012


for _kind, _pattern in {
    "bool": "[Tt]rue|[Ff]alse",
    "null": "null|~|",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?\d+\.\d+|\.\d+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$"), None)


def parse_sentences(text: str, language: str | None) -> tuple[Node, str | None]:
    """Also gives the language: the file's own, or else `language`."""
    try:
        file = msgspec.convert(yaml.load(text, _Loader), _File)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise GrammarError(
            f"{cause}. Correct the YAML, and put each sentence in quotes, indented with spaces"
        ) from None
    language = file.language or language
    skipped = optional(Repeat(Series([" ", Choice(list(file.skip_words or ())), " "])))
    sentences: list[Node] = []
    for name, intent in file.intents.items():
        for block in intent.data:
            scope = _Scope(file, block, language)
            said = Choice([scope.template(own, repr(own)) for own in block.sentences])
            fixed = [_value(slot, value, Meaning.DEFAULT) for slot, value in block.slots.items()]
            sentences.append(Series([said, " ", *fixed, skipped, Tag(Meaning.INTENT, name)]))
    return Series([skipped, Choice(sentences)]), language


def _value(slot: str, value: object, meaning: Meaning = Meaning.VALUE) -> Tag:
    return Tag(meaning, slot, json.dumps(value, ensure_ascii=False))


def _filling(slot: str, said: Node, value: object) -> Node:
    if value is msgspec.UNSET:
        return Series([Tag(Meaning.OPEN), said, Tag(Meaning.CLOSE, slot)])
    return Series([said, _value(slot, value)])


class _Scope:
    """The rules and lists that one block of sentences sees."""

    def __init__(self, file: _File, block: _Block, language: str | None) -> None:
        self._templates = (file.expansion_rules or {}) | (block.expansion_rules or {})
        self._lists = (file.lists or {}) | (block.lists or {})
        self._block = block
        self._language = language
        self._made: dict[str, Rule] = {}

    def template(self, text: _Text, name: str) -> Node:
        try:
            return Rule(name, self._convert(parse_sentence(str(text)).expression))
        except ParseError, AssertionError:
            raise GrammarError(f"{name} cannot be parsed. Check its brackets") from None

    def _convert(self, node: expression.Expression) -> Node:
        if isinstance(node, expression.TextChunk):
            return re.sub(r"\s", " ", node.original_text)
        if isinstance(node, expression.Group):
            items = [*map(self._convert, node.items)]
            if isinstance(node, expression.Permutation):
                return AnyOrder(items)
            return Choice(items) if isinstance(node, expression.Alternative) else Series(items)
        if isinstance(node, expression.RuleReference):
            name = f"<{node.rule_name}>"
            if node.rule_name not in self._templates:
                raise GrammarError(f"{name} is not defined. Add it to expansion_rules")
            if name not in self._made:
                self._made[name] = rule = Rule(name)
                rule.body = self.template(self._templates[node.rule_name], name)
            return self._made[name]
        assert isinstance(node, expression.ListReference)
        key = f"{node.list_name}:{node.slot_name}:{node.is_capture}"
        if key not in self._made:
            self._made[key] = rule = Rule(f"{{{node.list_name}}}")
            rule.body = Choice(
                [
                    said if node.is_capture else _filling(node.slot_name, said, value)
                    for said, value in self._options(node, rule.name)
                ]
            )
        return self._made[key]

    def _options(self, node: expression.ListReference, name: str) -> list[tuple[Node, object]]:
        if inline := node.get_inline_range():
            return self._numbers(_Range(inline[0], inline[1], max(inline[2], 1)), name)
        if (found := self._lists.get(node.list_name)) is None:
            raise GrammarError(f"{name} is not defined. Add it to lists, with its values")
        if found.wildcard:
            raise GrammarError(f"{name} is a wildcard, which has no words to listen for. List them")
        if found.range:
            return self._numbers(found.range, name)
        if not found.values:
            raise GrammarError(f"{name} has no values. Give it values or a range")
        entries = (own if isinstance(own, _Entry) else _Entry(own) for own in found.values)
        return [self._option(own) for own in entries if self._suits(own.context)]

    def _option(self, entry: _Entry) -> tuple[Node, object]:
        """With no `out`, the value is the text or, for a template, the words that are said."""
        if re.search(r"[(){}<>\[\]|]", text := str(entry.said)):
            return self.template(text, repr(text)), entry.out
        return text, entry.said if entry.out is msgspec.UNSET else entry.out

    def _suits(self, context: dict[str, Any]) -> bool:
        """A requirement that the value is silent on is left to whoever handles the intent."""

        def matches(key: str, wanted: Any) -> bool:
            wanted = wanted.get("value") if isinstance(wanted, dict) else wanted
            return wanted is None or context[key] in (wanted if type(wanted) is list else [wanted])

        required, excluded = self._block.requires_context, self._block.excludes_context
        return all(matches(key, required[key]) for key in context.keys() & required) and not any(
            matches(key, excluded[key]) for key in context.keys() & excluded
        )

    def _numbers(self, span: _Range, name: str) -> list[tuple[Node, object]]:
        tenths = {None: [0], "halves": [0, 5], "tenths": list(range(10))}[span.fractions]
        if not 0 < ((span.to - span.first) // span.step + 1) * len(tenths) <= MAX_RANGE:
            raise GrammarError(f"the range of {name} must hold 1 to {MAX_RANGE:,} numbers")
        options: list[tuple[Node, object]] = []
        language = span.words_language or self._language
        for whole in range(span.first, span.to + 1, span.step):
            for number in (whole + Decimal(tenth) / 10 if tenth else whole for tenth in tenths):
                if not (forms := ways_to_say(number, language, as_code=span.to > _LARGEST_AMOUNT)):
                    raise GrammarError(
                        f"the numbers of {name} cannot be said. Give the file a language that "
                        "has number words, as in `language: en`, or list the words as values"
                    )
                value = number if isinstance(number, int) else float(number)
                scaled = value if span.multiplier is None else value * span.multiplier
                options.append((Choice([f"{form} " for form in forms]), scaled))
        return options
