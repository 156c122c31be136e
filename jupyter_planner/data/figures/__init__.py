"""Figures in words, for a model that cannot see them."""
