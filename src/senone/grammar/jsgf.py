"""The JSpeech Grammar Format. A public rule is an intent, and a tag fills a slot."""

import json
import re

from senone.grammar.nodes import (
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

_HEADER = re.compile(r"\s*#JSGF(?:[ \t]+[^\s;]+(?:[ \t]+[^\s;]+(?:[ \t]+([^\s;]+))?)?)?\s*;?", re.I)
_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/|(?!/\s*0+\.?0*f?\s*/)/\s*[\d.]+(?:e[-+]?\d+)?f?\s*/)
    | /\s*0+\.?0*f?\s*/
    | "(?:\\.|[^"\\])*" | \{(?:\\.|[^}\\])*\} | <[^<>\s]+> | [^\s;=|*+<>()\[\]{}/"]+ | .""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]"}


def is_jsgf(text: str) -> bool:
    return _HEADER.match(text) is not None


def parse_jsgf(text: str, language: str | None) -> tuple[Node, str | None]:
    """Also gives the language: the header's, or else `language`."""
    header = _HEADER.match(text)
    language = (header and header[1]) or language
    return _Parser(text, header.end() if header else 0).grammar(), language


class _Parser:
    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._tokens = (match for match in _TOKEN.finditer(text, start) if not match["skip"])
        self._next = next(self._tokens, None)
        self._name = ""
        self._rules = {"<NULL>": Rule("<NULL>"), "<VOID>": Rule("<VOID>", Choice([]))}

    def grammar(self) -> Node:
        defined, intents = set(self._rules), list[Node]()
        while self._peek():
            if self._peek() == "import":
                raise self._fault("imports are not read. Copy the rules into this file")
            if self._accept("grammar"):
                self._name = self._take()
            else:
                public = self._accept("public")
                if not re.fullmatch("<.+>", self._peek()) or self._peek() in defined:
                    raise self._fault("expected the name of a new rule, as in <name> = words;")
                defined.add((rule := self._rule()).name)
                self._expect("=")
                rule.body = self._choice()
                if public:
                    intents.append(Series([rule, Tag(Meaning.INTENT, rule.name[1:-1])]))
            self._expect(";")
        if missing := sorted(self._rules.keys() - defined):
            raise GrammarError(f"{missing[0]} is not defined. Add a rule for it")
        if not intents:
            raise GrammarError("it has no public rule. Put `public` before each intent's rule")
        return Choice(intents)

    def _choice(self) -> Node:
        options: list[Node] = []
        while not options or self._accept("|"):
            items = [self._item()]
            while self._peek() not in ("", "|", ")", "]", ";", "="):
                items.append(self._item())
            options.append(Series(items))
        return Choice(options)

    def _item(self) -> Node:
        node: Node
        if (token := self._peek()) in _CLOSERS:
            self._take()
            node = self._choice() if token == "(" else optional(self._choice())
            self._expect(_CLOSERS[token])
        elif re.fullmatch("/.+/", self._peek()):  # The only weight that matters is zero.
            self._take()
            node = Choice([])
        elif re.fullmatch("<.+>", token):
            node = self._rule()
        elif token in ";=|*+<>)]{}/" or token[0] == "{" or token == '"':
            raise self._fault("expected a word, a rule or a bracket")
        else:
            node = " ".join(["", *_unescape(self._take().strip('"')).split(), ""])
        while (token := self._peek()) in ("*", "+") or (token[:1], token[-1:]) == ("{", "}"):
            self._take()
            if token == "+":
                node = Repeat(node)
            elif token == "*":
                node = optional(Repeat(node))
            else:
                for tag in _unescape(token[1:-1]).split(";"):
                    node = _tagged(node, tag)
        return node

    def _rule(self) -> Rule:
        name = self._take()
        for qualifier in (self._name, self._name.rpartition(".")[2]):
            name = name.replace(f"<{qualifier}.", "<")
        return self._rules.setdefault(name, Rule(name))

    def _peek(self) -> str:
        return self._next[0] if self._next else ""

    def _take(self) -> str:
        token, self._next = self._peek(), next(self._tokens, None)
        return token

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._fault(f"expected {token}")

    def _fault(self, cause: str) -> GrammarError:
        line = self._text.count("\n", 0, self._next.start() if self._next else None) + 1
        return GrammarError(f"line {line}, at {self._peek()[:40] or 'the end'}: {cause}")


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _tagged(node: Node, tag: str) -> Node:
    """{slot} takes the words that were said, and {slot=value} or {slot:value} a fixed value."""
    slot, *value = (part.strip(" \t\n;\"'") for part in re.split("[=:]", tag, maxsplit=1))
    if value:
        return Series([node, Tag(Meaning.VALUE, slot, json.dumps(value[0], ensure_ascii=False))])
    return Series([Tag(Meaning.OPEN), node, Tag(Meaning.CLOSE, slot)]) if slot else node
