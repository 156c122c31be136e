"""Responses, Chat Completions and the embedded model, behind one small interface."""
