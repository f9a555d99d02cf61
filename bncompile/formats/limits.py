"""How large a file may be, and how deeply it may nest. docs/formats.md states these for users."""

MOST_BYTES = 256 * 2**20
"""After unpacking."""
MOST_GROWTH = 100
"""Of a gzipped file, once it has grown past `SAFE_BYTES`."""
SAFE_BYTES = 32 * 2**20
MOST_ENTRY_LENGTH = 10_000
"""Of one expression in parametric BIF."""
MOST_NESTING = 30
"""Of the brackets and signs in such an expression."""
MOST_STATES = 1_000_000
"""Of all variables together, where a file gives only their number."""

MOST_ROW_BYTES = 8 * 2**20
"""Of one row of a table in text. docs/tables.md states this limit and those below."""
MOST_BLANK_BYTES = 4 * 2**20
"""Of blank lines on end, where they are no rows."""
MOST_TITLE_ROWS = 100
"""Above a table's header."""
