"""Text ⇄ Network: our language, and other programs' formats."""
