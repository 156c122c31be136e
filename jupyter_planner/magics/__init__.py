"""`%%plan` and `%plan`."""
