"""What the kernel's history did, statement by statement, so that `setup.py` can slice it."""
