"""Read Netica's DNET-1 format."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bncompile.formats.kinds import refusal
from bncompile.formats.layouts import deterministic_rows
from bncompile.formats.limits import MOST_STATES
from bncompile.formats.numbers import numbered, read_numbers
from bncompile.formats.scanner import C_COMMENT, Field, Scanner, Syntax
from bncompile.formats.source import Source
from bncompile.model.building import Blame, Family, Heading, Variable, families
from bncompile.model.network import Network
from bncompile.model.rules import Array

SYNTAX = Syntax(r'"(?:[^"\\]++|\\[\s\S])*+"?', C_COMMENT, word=r'[^\s,;=(){}"]++', comment_marks=("/",))
OPENING = re.compile(r"bnet\b")
BLOCK_VALUE = re.compile(r"\w*+\s*+(?=\{)")
PLAIN_VALUE = re.compile(rf'(?:{SYNTAX.string}|[^;={{}}"]++)*+')
FIELDS = {
    *("kind", "discrete", "parents", "delays"),
    *("states", "statetitles", "levels", "numstates"),
    *("probs", "functable", "equation"),
}
"""Those of a node that bear on the network."""
CAPTIONS = ("constant", "assume")
"""Kinds of node that hold a title, a note or a constant for equations, and are no variables."""


class Block(NamedTuple):
    """A node as written, with the fields that it inherits."""

    name: str
    fields: Mapping[str, Field]
    words: Mapping[str, tuple[str, ...]]
    blame: Blame


def read(source: Source) -> Network:
    """The network in a DNE file, without any saved evidence."""
    scanner = Scanner(source, SYNTAX)
    blocks = [block for block in _blocks(scanner) if _is_variable(block)]
    variables, headings, states_left = [], [], MOST_STATES
    for block in blocks:
        variables.append(Variable(block.name, _states(block, states_left), block.blame))
        headings.append(Heading(block.name, block.words.get("parents", ()), block.blame))
        states_left -= len(variables[-1].states)
    found = families(variables, headings, scanner.here())
    return Network(
        family.node(family.table(_rows(family, block))) for family, block in zip(found.values(), blocks)
    )


def _blocks(scanner: Scanner) -> list[Block]:
    scanner.take(OPENING, "'bnet'")
    scanner.name()
    blocks = []
    classes: dict[str, Block] = {}
    for blame in scanner.block():
        keyword = scanner.keyword("a node or a field")
        if keyword in ("node", "param"):
            blocks.append(_block(scanner, classes, blame))
        elif keyword == "define":
            if scanner.keyword("a kind of block") == "node":
                block = _block(scanner, classes, blame)
                classes[block.name] = block
            else:
                _skip(scanner)
        elif keyword in ("visual", "user", "NodeSet") or scanner.sees("="):
            _skip(scanner)
        elif (block := _block(scanner, classes, blame)).fields:
            raise blame(refusal(keyword, block.name))
    scanner.accept(";")
    if not scanner.at_end():
        raise scanner.expected("the end of the file")
    return blocks


def _block(scanner: Scanner, classes: Mapping[str, Block], blame: Blame) -> Block:
    name = scanner.name()
    fields: dict[str, Field] = {}
    words: dict[str, tuple[str, ...]] = {}
    for base in scanner.names(")") if scanner.accept("(") else ():
        if base not in classes:
            raise blame(f"{name} inherits from {base!r}, which is not defined")
        fields |= classes[base].fields
        words |= classes[base].words
    for _ in scanner.block():
        key = scanner.keyword("a field")
        if key in FIELDS and scanner.accept("="):
            fields[key] = scanner.field() if key == "equation" else _value(scanner)
            if key != "probs":
                words[key] = scanner.words(fields[key])
        else:
            _skip(scanner)
    return Block(name, fields, words, blame)


def _value(scanner: Scanner) -> Field:
    """A field's value. It may not run on into the next field or node, which would then be lost."""
    blame = scanner.here()
    if scanner.match(BLOCK_VALUE):
        scanner.skip_block()
        return Field("", blame)
    text = scanner.take(PLAIN_VALUE, "a value")[0]
    scanner.expect(";")
    return Field(text, blame)


def _skip(scanner: Scanner) -> None:
    """Pass the rest of `field = value;` or of `kind name (bases) { … }`."""
    if scanner.accept("="):
        _value(scanner)
        return
    if not scanner.sees("{"):
        scanner.name("'=' or a name")
    if scanner.accept("("):
        scanner.names(")")
    scanner.skip_block()


def _is_variable(block: Block) -> bool:
    """False for a caption, and an error for any other node but a discrete chance node."""
    kind = " ".join(block.words.get("kind", ["nature"])).lower()
    if kind in CAPTIONS:
        return False
    if kind != "nature":
        raise block.blame(refusal(kind, block.name))
    if " ".join(block.words.get("discrete", ())).lower() == "false":
        raise block.blame(refusal("continuous", block.name))
    if any(delay.strip("0.") for delay in block.words.get("delays", ())):
        raise block.blame(refusal("temporal", block.name))
    return True


def _states(block: Block, most: int) -> tuple[str, ...]:
    """The states' names. A node need not have any: then its titles, levels or positions serve."""
    if "states" in block.words:
        return block.words["states"]
    for key in ("statetitles", "levels"):
        names = block.words.get(key, ())
        if names and all(names) and len(set(names)) == len(names):
            return names
    count = " ".join(block.words.get("numstates", ()))
    if not re.fullmatch("[0-9]{1,30}", count):
        return numbered(len(block.words.get("statetitles") or block.words.get("levels", ())))
    if int(count) > most:
        raise block.blame(f"the variables have more than the limit of {MOST_STATES:,} states")
    return numbered(int(count))


def _rows(family: Family, block: Block) -> Array:
    if "probs" in block.fields:
        return family.rows(read_numbers(*block.fields["probs"], separators="(),"))
    if "functable" in block.fields:
        positions = [f"#{position}" for position in range(len(family.states))]
        spellings = positions, block.words.get("levels", ()), family.states
        index = {name: i for names in spellings for i, name in enumerate(names[: len(positions)])}
        return deterministic_rows(family, block.words["functable"], index, block.fields["functable"].blame)
    if any(block.words.get("equation", ())):
        raise block.blame(f"{block.name} has an equation but no table; in Netica, use Equation to Table")
    return np.full(family.shape, 1 / len(family.states))
