"""Work out how a table file was saved: its encoding, its layout and its columns."""
