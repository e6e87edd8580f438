import pytest

from bayesight.errors import InputError
from bayesight.paint.project import classes

TWO = classes.numbered(2)


@pytest.mark.parametrize("name", ["", "  ", "class 2", "a" * 81, "bell\a", "half\ud800"])
def test_bad_names_are_refused(name):
    with pytest.raises(InputError):
        classes.rename(TWO, 1, name)


def test_new_classes_differ_from_all_others():
    made = classes.stored(classes.rename(TWO, 1, "Class 3").parts, ())
    for code in range(3, 30):
        made = classes.stored(classes.add(made, code).parts, ())
    for part in ("code", "id", "name", "colour"):
        assert len({getattr(each, part) for each in made}) == 29


def test_land_cover_takes_the_colour_of_its_name_unless_one_was_chosen():
    def colours(*edits):
        made = TWO
        for edit, *arguments in edits:
            made = classes.stored(edit(made, *arguments).parts, ())
        return [each.colour for each in made]

    def strongest(colour):
        return max(zip(bytes.fromhex(colour[1:]), "rgb", strict=True))[1]

    forest, water = (classes.rename, 1, "Forest"), (classes.rename, 2, "water")
    assert [*map(strongest, colours(forest, water))] == ["g", "b"]
    assert strongest(colours(water)[0]) != "b"
    assert colours((classes.recolour, 1, "#010203"), forest, water)[0] == "#010203"
    assert colours((classes.rename, 2, "nucleus")) == colours()
