"""What code does, read from its syntax tree: names, risks, set-up and parameters."""
