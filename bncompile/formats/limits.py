"""How large a file may be, and how deeply it may nest. docs/formats.md states these for users."""

MOST_BYTES = 256 * 2**20
"""After unpacking."""
MOST_NESTING = 100
"""Of blocks, and of the operations in one entry."""
MOST_STATES = 1_000_000
"""Of all variables together, where a file gives only their number."""
