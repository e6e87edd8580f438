from bayesight.legend import Legend, rgb_colour


def test_water_is_blue_and_forest_is_green():
    forest, other, water = map(rgb_colour, Legend.of_names(["Forest", "other", "water"]).colours)
    assert max(forest) == forest[1]
    assert max(water) == water[2]
    assert max(other) == other[0]


def test_default_colours_are_distinct_and_give_way_to_the_users():
    legend = Legend.of_ids(range(255), {0: "sea", 1: "lake"}, {5: "#ee6677"})
    assert legend.colours[5] == "#ee6677"
    assert len(set(legend.colours)) == 255


def test_no_class_gets_the_pink_that_passes_for_a_villages_red():
    assert "#ee6677" not in Legend.of_names(["dryout", "forest", "village", "water"]).colours
