"""Running code in the user's namespace, capturing its output, and taking it back."""
