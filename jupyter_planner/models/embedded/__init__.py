"""The model that runs on this machine, with no key and no server."""
