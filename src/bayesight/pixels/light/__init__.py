"""A scene in another light than the model's."""
