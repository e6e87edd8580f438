"""Figures and the offline HTML pages that hold them."""
