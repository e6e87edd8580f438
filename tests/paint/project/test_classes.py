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
