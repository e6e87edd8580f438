"""The default model: features of neighbourhoods, their average, and context."""
