"""The shape of the package: small folders, imports that go one way, and no torch at run time."""

import ast
import graphlib
import importlib
import re
from collections import defaultdict

import pytest
from helpers.environment import ROOT

SOURCE = ROOT / "src" / "senone"
MODULES = sorted(path.relative_to(SOURCE).with_suffix("").parts for path in SOURCE.rglob("*.py"))
FOLDERS = sorted({module[:-1] for module in MODULES})
# The architecture page's table is the order: each row may import only from those above it.
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (`.+?`) \|", PAGE.split("## Folders")[1].split("\n#")[0], re.MULTILINE)
ROW_OF = {name: n for n, row in enumerate(ROWS) for name in re.findall(r"`(\w+)", row)}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ((*node.module.split("."), alias.name) for alias in node.names)


def imports_of(module):
    return imports(SOURCE.joinpath(*module).with_suffix(".py"))


def modules_used_by(module):
    for package, *name in imports_of(module):
        if package == "senone":
            places = (tuple(name), (*name, "__init__"), tuple(name[:-1]), (*name[:-1], "__init__"))
            yield next(place for place in places if place in MODULES)


@pytest.mark.parametrize("folder", FOLDERS, ids="/".join)
def test_a_folder_is_small_and_its_parts_import_one_way(folder):
    assert sum(module[:-1] == folder for module in MODULES) <= (15 if folder else 8)
    depth, needs = len(folder), defaultdict(set)
    for module in (module for module in MODULES if module[:depth] == folder):
        for used in modules_used_by(module):
            if used[:depth] == folder and used[depth] != module[depth]:
                needs[module[depth]].add(used[depth])
    graphlib.TopologicalSorter(needs).prepare()


def test_imports_follow_the_order_of_the_architecture_page():
    assert ROW_OF.keys() == {module[0] for module in MODULES}
    for module in MODULES:
        for used in modules_used_by(module):
            assert used[0] == module[0] or ROW_OF[used[0]] < ROW_OF[module[0]], (module, used)


def test_only_training_and_labelling_import_torch():
    users = {m for m in MODULES if any(name[0] == "torch" for name in imports_of(m))}
    assert {m for m in users if m[0] not in ("training", "labelling")} == {("base", "device")}


def test_the_tests_mirror_the_source_and_stand_without_the_benchmarks():
    benchmarks = {path.stem for path in ROOT.glob("benchmarks/*.py")}
    for path in ROOT.glob("tests/**/*.py"):
        assert path.relative_to(ROOT / "tests").parts[:-1] in (*FOLDERS, ("helpers",)), path
        assert not any(n[0] in benchmarks or n[0].startswith("test_") for n in imports(path)), path


def test_every_name_in_the_manual_imports():
    text = "".join(
        page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    )
    imported = re.findall(r"^from (senone\S*) import (\w+)", text, re.MULTILINE)
    called = re.findall(r"(?<![\w.])(senone)\.([A-Za-z]{2,})[(`]", text)
    assert len({*imported, *called}) > 8
    for module, name in {*imported, *called}:
        assert hasattr(importlib.import_module(module), name)
