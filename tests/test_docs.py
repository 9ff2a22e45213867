import re

import pytest
from helpers.environment import ROOT

from senone.grammar import read_grammar
from senone.training.recipe import Recipe, load_recipe

RECIPES = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")


def test_every_setting_is_documented_with_its_default():
    table = RECIPES[RECIPES.index("| key |") :]
    documented = dict(re.findall(r"^\| `(\S+)` \| (\S+) \|", table, re.MULTILINE))
    assert documented == {
        key: f"{value:g}" if isinstance(value, float) else str(value).lower()
        for key, value in Recipe().settings().items()
    }


@pytest.mark.parametrize("name", ["default", "tiny", "large", "classic"])
def test_each_documented_recipe_sizes_itself(name):
    assert f"| `{name}` |" in RECIPES
    for hours in (1e-5, 1, 1000):
        settings = load_recipe(name).sized(hours).settings()
        decided_later = ["finetune.momentum", "multitask.merge_share"]
        assert [key for key, value in settings.items() if value == "auto"] == decided_later


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda own: own.name
)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / (name or page.name)
        assert target.is_file()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [own.lower().replace(" ", "-") for own in headings]


def test_the_manuals_grammar_is_read(tmp_path):
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    (tmp_path / "coffee.yaml").write_text(text.split("```yaml")[1].split("```")[0])
    assert {"big", "three", "sugars"} < set(read_grammar(tmp_path / "coffee.yaml").vocabulary)
