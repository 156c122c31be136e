"""Seeing what code writes to files and databases, copying it first, and putting it back."""
