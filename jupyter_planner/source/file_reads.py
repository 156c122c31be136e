"""Recognise the calls that read a file."""

from __future__ import annotations

import ast
import re

from .syntax import dotted_name, last_name, text_of, words

READER = re.compile(
    r"(read|scan)_(csv\w*|table|fwf|excel|ods|parquet|feather|ipc|orc|avro|delta|(nd)?json\w*|xml"
    r"|html|pickle|hdf|stata|sas|spss|file)|open_(mf)?dataset|load_workbook|loadtxt|genfromtxt"
    r"|loadmat|imread|ExcelFile|ParquetFile"
)
"""Functions whose first argument is a path or an address."""
_LOADERS = words("np.load numpy.load joblib.load torch.load Image.open")
_PATH_KEYWORDS = words("filepath_or_buffer path path_or_buf io source file fname filename")


def path_read(call: ast.Call) -> ast.expr | None:
    """The expression for the path, if the call reads a file."""
    method, name = last_name(call.func), dotted_name(call.func)
    keywords = {k.arg or "": k.value for k in call.keywords}
    path = next(iter([*call.args, *(v for k, v in keywords.items() if k in _PATH_KEYWORDS)]), None)
    if name in ("open", "io.open", "gzip.open", "bz2.open"):
        mode = next(iter(call.args[1:]), keywords.get("mode", ast.Constant("r")))
        return path if text_of(mode) in ("r", "rb", "rt") else None
    if isinstance(call.func, ast.Attribute):
        if method in ("read_text", "read_bytes"):
            return call.func.value
        from_spark = re.search(r"\.read\b", ast.unparse(call.func.value)) if path else None
        if method in ("csv", "parquet", "json", "orc", "load") and from_spark:
            return path
    return path if READER.fullmatch(method) or name in _LOADERS else None
