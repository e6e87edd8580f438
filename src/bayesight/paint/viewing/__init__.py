"""Showing an image of any size at any zoom."""
