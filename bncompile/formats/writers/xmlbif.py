"""Write XMLBIF 0.3."""

from lxml.etree import Element, SubElement

from bncompile.formats.writers.plain import all_states, plain_tables, require, spell_rows
from bncompile.formats.xml import CHARACTERS, serialize
from bncompile.model.network import Network


def write(net: Network) -> str:
    """The text of an XMLBIF file."""
    rule = "a name may have no control characters or outer spaces"
    require([*net.variables, *all_states(net)], rf"(?!\s){CHARACTERS}*+(?<!\s)", "XMLBIF", rule)
    root = Element("BIF", VERSION="0.3")
    network = SubElement(root, "NETWORK")
    SubElement(network, "NAME").text = "unknown"
    for name, node in net.nodes.items():
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        SubElement(variable, "NAME").text = name
        for state in node.states:
            SubElement(variable, "OUTCOME").text = state
    for node, rows in plain_tables(net, "XMLBIF"):
        definition = SubElement(network, "DEFINITION")
        SubElement(definition, "FOR").text = node.name
        for parent in node.parents:
            SubElement(definition, "GIVEN").text = parent
        SubElement(definition, "TABLE").text = " ".join(spell_rows(rows))
    return serialize(root)
