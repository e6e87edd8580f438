"""The one calculation: from labelled samples to a classifier and its answers."""
