"""Describing a figure in words: its title, axes and series.

Start with `displayed.py`, which finds the figure in an output. There is one module each for
matplotlib (and so pandas and seaborn), Plotly and Altair, and `words.py` writes the description.

Every model gets these words. A model that can see also gets the picture (`data/images.py`), except
for Plotly, Altair and SVG, which have no bitmap to send.
"""
