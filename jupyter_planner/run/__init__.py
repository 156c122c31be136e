"""One run: commands in, events out, waiting for the person, executing an attempt."""
