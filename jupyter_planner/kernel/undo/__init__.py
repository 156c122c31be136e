"""Snapshots of the variables that code can reach, and restoring them in place."""
