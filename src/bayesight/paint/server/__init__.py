"""Serving a workspace to this machine's browser."""
