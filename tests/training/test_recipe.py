import pytest

import senone
from senone.training.recipe import load_recipe

EARLIER = load_recipe("tiny", {"augment.noise": 0.6}).sized(1).settings()


def test_recipes_come_from_a_file_and_then_from_settings(tmp_path):
    (tmp_path / "mine.toml").write_text(
        "[network]\r\nwidth = 64\r\nlayers = 2", encoding="utf-8-sig"
    )
    recipe = load_recipe(tmp_path / "mine.toml", {"network.layers": "5"}).sized(hours=100)
    assert (recipe.network.width, recipe.network.layers) == (64, 5)
    small, large = (load_recipe().sized(hours) for hours in (0.2, 100))
    assert small.tree.senones < large.tree.senones
    assert small.network.width < large.network.width
    assert small.finetune.passes > large.finetune.passes


@pytest.mark.parametrize(("settings", "noise"), [({}, 0.6), ({"augment.noise": 0.3}, 0.3)])
def test_a_setting_counts_as_given_though_it_equals_the_default(settings, noise):
    recipe = load_recipe("default", settings).inheriting(EARLIER, with_tree=True)
    assert (recipe.augment.noise, recipe.network.layers) == (noise, 5)


def test_a_shape_that_was_asked_for_is_never_silently_replaced():
    with pytest.raises(senone.SenoneError, match=r"network\.layers is 5 in the model"):
        load_recipe("default", {"network.layers": 7}).inheriting(EARLIER, with_tree=True)


def test_a_new_tree_may_have_a_new_size():
    recipe = load_recipe("default", {"tree.senones": 99})
    assert recipe.inheriting(EARLIER, with_tree=False).tree.senones == 99


@pytest.mark.parametrize("hours", [0.1, 5, 100, 10_000])
def test_the_large_recipe_is_always_larger(hours):
    large, default = (load_recipe(name).sized(hours).network for name in ("large", "default"))
    assert (large.layers > default.layers, large.width >= max(default.width, 512)) == (True, True)


def test_what_follows_the_number_of_passes_is_not_inherited():
    assert EARLIER["augment.mixing"] > 0
    assert load_recipe().inheriting(EARLIER, with_tree=True).sized(100).augment.mixing == 0
