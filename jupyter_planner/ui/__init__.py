"""The checklist: a live widget, a static view and a terminal view."""
