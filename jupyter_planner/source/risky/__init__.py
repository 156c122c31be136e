"""The parts of the risk check in `risk.py`: following values, and each kind of harm."""
