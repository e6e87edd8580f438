"""Saying what is really at each point of a sample, without seeing the map."""
