"""Describing variables and files, comparing before with after, and privacy."""
