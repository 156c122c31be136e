"""Working out how a table file was saved, and writing the pandas expression that loads it.

Start with `table_file.py`, which holds the result. `delimited.py` handles CSV and TSV,
`json_records.py` JSON, and `binary.py` Excel and Parquet. `check.py` runs each proposed expression
and compares its result with the file's own records, so a preview shows what the code really gives.
If no expression works, the preview says so.

How much is checked
-------------------
- Text up to 500 kB: all of it.
- CSV or TSV up to 32 MB: the first 500 kB, the last 32 kB, and unusual rows from between them.
- Larger CSV or TSV: the first 500 kB and the last 32 kB. The row count is an estimate.
- Larger JSON: the first 500 kB.
- A sheet: the first 2,000 rows.

A code page is charset-normalizer's guess, and cp1252 wins whenever it reads no worse than the
others. Excel needs pandas and its reader, Parquet needs PyArrow, and compressed text is not
previewed.
"""
