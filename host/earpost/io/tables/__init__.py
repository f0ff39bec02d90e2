"""Label tables: Raven's, Audacity's, Praat's and spreadsheets."""

from earpost.io.tables.reading import read_labels
from earpost.io.tables.rows import Row, Table, TableOptions
from earpost.io.tables.text import NotLabelsError
from earpost.io.tables.writing import Entry, Selection, spreadsheet_text, write_raven

__all__ = [
    "Entry",
    "NotLabelsError",
    "Row",
    "Selection",
    "Table",
    "TableOptions",
    "read_labels",
    "spreadsheet_text",
    "write_raven",
]
