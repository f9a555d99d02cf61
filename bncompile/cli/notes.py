"""What a command has to say beside its result."""

import sys


def note(*remarks: str) -> None:
    """Print them on standard error, after all that has been printed so far."""
    sys.stdout.flush()
    for remark in remarks:
        print(f"note: {remark}", file=sys.stderr)
