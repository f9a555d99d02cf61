"""Load and save networks: which format a file is in, and how its bytes become text."""

import gzip
import os
import re
import zlib
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from bncompile.errors import ModelError, QueryError, listing
from bncompile.formats.limits import MOST_BYTES
from bncompile.formats.scanner import C_COMMENT
from bncompile.formats.source import Source
from bncompile.model.network import Network

FORMAT_OF_SUFFIX = {
    ".bn": "language",
    ".bif": "bif",
    ".pbif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".xdsl": "xdsl",
    ".net": "hugin",
    ".oobn": "hugin",
    ".uai": "uai",
    ".dsc": "dsc",
    ".dne": "netica",
    ".dnet": "netica",
}
"""Each format is the module of that name, imported when it is needed."""

OPENINGS = {
    "bif": r'(?:network|variable)\s++(?:"[^"\n]*+"\s*+|[^{}|~=\n"]*+\s*+)\{',
    "dsc": r"belief\s++network\b",
    "netica": r"bnet\s++\w++\s*+\{",
    "hugin": r"(?:net|(?:class|(?:discrete\s++|continuous\s++)?node)\s++\w++)\s*+\{",
    "uai": r"(?i:BAYES|MARKOV)\s++[0-9#]",
}
PREAMBLE = rf"(?:\s++|[%#][^\n]*+|{C_COMMENT})*+"
XML_OPENING = rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+<"


def load(path: str | os.PathLike[str], *, const: Mapping[str, int] | None = None) -> Network:
    """The network in a file of any supported format, plain or gzipped.

    `const` overrides the constants of a `.bn` file.
    """
    name = os.fspath(path)
    data = read_bytes(name)
    module = FORMAT_OF_SUFFIX.get(_suffix(name))
    # Weka saves XMLBIF as .bif, and no other format starts as XML does.
    if re.match(XML_OPENING, data) and module != "language":
        from bncompile.formats.xml import read_xml

        net = read_xml(name, data)
    else:
        source = decode(name, data)
        if module in (None, "xmlbif", "xdsl"):
            module = _format_of_content(source, must_be_foreign=module is not None)
        if module == "language":
            from bncompile.formats.language import parse

            return parse(source.text, const=const, name=name)
        net = import_module(f"bncompile.formats.{module}").read(source)
    if const:
        raise QueryError(f"unknown constant {listing(map(repr, const))}: only .bn files have constants")
    return net


def read_bytes(name: str) -> bytes:
    """A file's bytes, unpacked if they are gzipped."""
    try:
        with open(name, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            chunks, size = [], 0
            while size <= MOST_BYTES and (chunk := stream.read(2**20)):
                chunks.append(chunk)
                size += len(chunk)
    except EOFError:
        raise ModelError(f"{name}: the gzipped file is cut off") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise ModelError(f"{name}: the gzipped file is corrupt: {error}") from None
    except OSError as error:
        raise ModelError(f"{name}: cannot read the file: {error.strerror}") from None
    if size > MOST_BYTES:
        raise ModelError(f"{name}: the file holds more than the limit of {MOST_BYTES >> 20} MiB")
    return b"".join(chunks)


def decode(name: str, data: bytes) -> Source:
    """The text of a file, with any kind of line ending as a line feed."""
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best()
    if best is None:
        raise ModelError(f"{name}: the file is not text in UTF-8, UTF-16 or Windows-1252")
    text = str(best)
    if not text or text.isspace():
        raise ModelError(f"{name}: the file is empty")
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def _format_of_content(source: Source, must_be_foreign: bool) -> str:
    for module, opening in OPENINGS.items():
        if re.match(PREAMBLE + opening, source.text):
            return module
    if must_be_foreign:
        raise source.error(0, "syntax error: expected XML")
    return "language"
