"""Read DSC, the format of Microsoft's belief network tools, which bnlearn and GeNIe also write."""

import re
from collections.abc import Sequence

from bncompile.formats.keyed import KeyedRows, keyed_table
from bncompile.formats.kinds import refusal
from bncompile.formats.numbers import numbered
from bncompile.formats.scanner import C_COMMENT, Field, Scanner, Syntax
from bncompile.formats.source import Source
from bncompile.model.building import Blame, Variable, families
from bncompile.model.network import Network

SYNTAX = Syntax(r'"(?:[^"\\]++|\\[\s\S])*+"?', C_COMMENT, word=r'[^\s,;:=|(){}"]++', comment_marks=("/",))
TITLE = re.compile(rf"(?:belief\s++)?network\b\s*+(?:{SYNTAX.string})?")
TYPE = re.compile(r"[:=]?\s*+discrete\s*+\[\s*+([0-9]{1,9})\s*+\]\s*+(?:=|choice\s++of)?")
ROW_LABEL = re.compile(r"\(([^();]*+)\)\s*+[:=]?")
DEFAULT = re.compile(r"default\s*+[:=]?")
FUNCTION = re.compile(r"function\b")


def read(source: Source) -> Network:
    """The network in a DSC file."""
    scanner = Scanner(source, SYNTAX)
    variables, headings, rows = [], [], {}
    if scanner.match(TITLE) and scanner.sees("{"):
        scanner.skip_block()
    while not scanner.at_end():
        blame = scanner.here()
        match scanner.keyword("'node' or 'probability'"):
            case "node":
                variables.append(_node(scanner, blame))
            case "probability":
                headings.append(scanner.heading(blame))
                rows[headings[-1].child] = _rows(scanner)
            case "properties":
                scanner.skip_block()
            case kind:
                raise blame(refusal(kind, scanner.name()))
    return Network(
        family.node(keyed_table(family, rows[name], [numbered(size) for size in family.sizes]))
        for name, family in families(variables, headings, scanner.here()).items()
    )


def _node(scanner: Scanner, blame: Blame) -> Variable:
    name = scanner.name()
    states: tuple[str, ...] = ()
    for at in scanner.block():
        if scanner.keyword("an attribute") != "type":
            scanner.value()
        elif declared := scanner.match(TYPE):
            scanner.expect("{")
            states = scanner.names("}")
            if len(states) != int(declared[1]):
                raise at(f"{name} is declared with {declared[1]} states, but lists {len(states)}")
        elif "continuous" in scanner.value():
            raise at(refusal("continuous", name))
        else:
            raise at("syntax error: expected 'type : discrete [ count ] = { states }'")
    return Variable(name, states, blame)


def _rows(scanner: Scanner) -> KeyedRows:
    labels: list[Sequence[str]] = []
    fields: list[Field] = []
    default: list[Field] = []
    for blame in scanner.block():
        if scanner.match(FUNCTION):
            raise blame("noisy-MAX in DSC is not supported: the table lists only some of its rows")
        if scanner.match(DEFAULT):
            if default:
                raise blame("a second 'default' in one block")
            default.append(Field(scanner.value(), blame))
        else:
            label = scanner.match(ROW_LABEL)  # A root has none.
            labels.append(label[1].replace(",", " ").split() if label else ())
            fields.append(Field(scanner.value(), blame))
    fields += default
    return KeyedRows(labels, [field.text for field in fields], lambda written: fields[written].blame)
