"""Arguments in the wrong place, or of the wrong sort, get a message that says so."""

import pytest
from support.shop import write_csv

import metatd


def test_several_texts_are_not_classified_as_one(model, shop):
    with pytest.raises(metatd.InputError, match="For several, use predict"):
        model.classify(shop.test_texts[:2])


def test_python_says_what_goes_where(model, shop):
    with pytest.raises(metatd.InputError, match="The model comes first"):
        metatd.evaluate(shop.test_texts, model)
    with pytest.raises(TypeError, match=r"metatd\.load"):
        metatd.Model("shop.metatd")
    with pytest.raises(TypeError, match=r"predict\(\) takes its settings by keyword"):
        model.predict(shop.test_texts, 0.9)
    with pytest.raises(metatd.InputError, match=r"not 'typo\.csv'"):
        model.predict("typo.csv")


@pytest.mark.usefixtures("shop_files")
def test_the_command_line_says_what_goes_where(cli, refused):
    assert "use predict" in cli("classify", "shop.metatd", "test.csv").err
    assert "model comes before the data" in refused("predict", "test.csv", "shop.metatd")
    train = "train", "train.csv", "-o", "m"
    assert "both a --text and a --label" in refused(*train, "--text", "label")
    assert "give it as --taxonomy" in refused("train", "taxonomy.csv", "-o", "m")
    swapped = "--text", "label", "--label", "text", "--taxonomy", "taxonomy.csv"
    assert "Check that --label names the codes" in refused(*train, *swapped)
    write_csv("ids.csv", [("id", "text"), ("%%", "x"), ("$$", "y")])
    said = cli("predict", "shop.metatd", "ids.csv", "--text", "id").err
    assert "no term of 2 of the 2 rows. Is --text the right column?" in said
