"""Boxes from a pretrained detector or from another tool, and the tracks that they make."""
