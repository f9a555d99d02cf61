"""The `.bn` language: text to `Network` and back, and the questions of the command line.

Reading goes `tokens` → `reading` (which drives lark through `feed`, and gets `syntax` from `shapes`)
→ `networks`, which declares the `quantities`, unrolls the `loops` and builds the `nodes`.
"""

from bncompile.formats.language.networks import parse
from bncompile.formats.language.questions import ParsedQuestion, parse_question
from bncompile.formats.language.writing import write

__all__ = ["ParsedQuestion", "parse", "parse_question", "write"]
