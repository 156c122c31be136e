"""Steps, statuses, the rules for changing them, commands and events: plain data, no I/O."""
