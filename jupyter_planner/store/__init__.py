"""Plans on disk: the notebook, its Markdown twin, atomic writes, locks and trust."""
