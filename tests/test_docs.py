import re

import pytest
from conftest import ROOT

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
        assert [key for key, value in settings.items() if value == "auto"] == ["finetune.momentum"]
