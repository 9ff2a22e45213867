"""A module imports only from the rows above its own, and the runtime never imports torch."""

import ast

import pytest
from conftest import ROOT

SOURCE = ROOT / "src" / "senone"
ROWS = [
    "errors arrays progress simd cache",
    "files text fixedpoint jit confidence rejection pcm textgrid device parallel",
    "audio container numerals transcript",
    "corpus features lexicon lm grammar hmm subtitles resultcache",
    "letter_to_sound graph network alignment pauses",
    "pronouncer search",
    "model language screening",
    "modelfile decoder scoring endpoint forcing",
    "graphcache stream evaluation aligner",
    "recognizer aligning",
    "labelling server exporting",
    "training",
    "api",
    "__init__",
    "cli",
    "__main__",
]
ROW_OF = {name: number for number, row in enumerate(ROWS) for name in row.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    "path", sorted(p.relative_to(SOURCE) for p in SOURCE.rglob("*.py")), ids=str
)
def test_imports_point_upwards(path):
    own = path.parts[0].removesuffix(".py")
    for package, *rest in imports(SOURCE / path):
        assert package != "torch" or own in ("training", "labelling", "device")
        if package == "senone":
            other = rest[0] if rest and rest[0] in ROW_OF else "__init__"
            assert other == own or ROW_OF[other] < ROW_OF[own], f"{path} imports {other}"
