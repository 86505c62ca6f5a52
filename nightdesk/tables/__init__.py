"""The one reader of tables, under batches, data files and documents.

`delimited` and `workbooks` give `grids` of cells, `headers` finds what names them, and `numbers` and `dates` read them.
"""

from nightdesk.tables.rows import Row, Wanted, read_rows

__all__ = ["Row", "Wanted", "read_rows"]
