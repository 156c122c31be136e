"""The `query` tool: one read-only SELECT over the user's tables and table files.

Start with `run.py`. DuckDB runs the query on a connection that can reach only the tables that we
give it. We load the files ourselves and mask credentials first, so no SQL can reach anything else.

Limits
------
- It reaches pandas, Polars and Arrow variables, but not Spark, Dask, lazy frames or the tables
  behind a database connection.
- A file is loaded again for each query, with the pandas expression from its preview, so the result
  agrees with what a step will see. Layout options given to `read_csv` in the SQL are ignored.
- A query stops after 30 seconds, or at 2 GB or half of the free memory. It shows up to 1,000 rows.
- Above 100,000 rows, a secret beside a cell such as `password` is masked only in an index and in
  columns such as `name` and `value`. A secret that is split over rows is not found.
- A pandas index becomes a column unless it only numbers the rows. NaN is NULL in pandas, but a
  value in Polars and Arrow.
"""

from .run import run_query

__all__ = ["run_query"]
