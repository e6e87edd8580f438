"""Painting the base scene, and reading back what was painted."""

from bayesight.paint.workspaces.pixels import edits


def rectangle(top, left, bottom, right):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def paint_halves(session):
    """The same pixels as `tests.scenes.LABELS`."""
    session.edit(edits.polygon, 1, rectangle(0, 0, 10, 10))
    session.edit(edits.polygon, 2, rectangle(0, 10, 10, 20))


def codes(session):
    return session.sheet.read(session.sheet.window)
