"""One network spelled in every format, by loops that share nothing with the writers.

C has three parents of unequal sizes and no two rows alike, so any wrong order shows.
"""

from itertools import product

import numpy as np

STATES = {"A": ("a0", "a1"), "B": ("b0", "b1", "b2"), "D": ("d0", "d1", "d2", "d3"), "C": ("yes", "no")}
PRIORS = {"A": (0.3, 0.7), "B": (0.2, 0.3, 0.5), "D": (0.1, 0.2, 0.3, 0.4)}
KEYS = list(product(range(2), range(3), range(4)))
KEYS_FIRST_FASTEST = [(a, b, d) for d, b, a in product(range(4), range(3), range(2))]


def row(a, b, d):
    hundredths = 1 + 40 * a + 11 * b + 2 * d
    return hundredths / 100, (100 - hundredths) / 100


def join(items, separator=" "):
    return separator.join(map(str, items))


def quoted(items, separator=" "):
    return join((f'"{item}"' for item in items), separator)


STANDARD = [p for key in KEYS for p in row(*key)]
CHILD_SLOWEST = [row(*key)[state] for state in (0, 1) for key in KEYS]
FIRST_PARENT_FASTEST = [p for key in KEYS_FIRST_FASTEST for p in row(*key)]
FORTRAN = [row(*key)[state] for state in (0, 1) for key in KEYS_FIRST_FASTEST]
BIF_ROWS = "".join(f"  (a{a}, b{b}, d{d}) {join(row(a, b, d), ', ')};\n" for a, b, d in KEYS_FIRST_FASTEST)


def families(numbers):
    return [*((name, (), prior) for name, prior in PRIORS.items()), ("C", ("A", "B", "D"), numbers)]


def bif(body=BIF_ROWS):
    text = "network sample {\n}\n"
    for name, states in STATES.items():
        text += f"variable {name} {{\n  type discrete [ {len(states)} ] {{ {join(states, ', ')} }};\n}}\n"
    for name, prior in PRIORS.items():
        text += f"probability ( {name} ) {{\n  table {join(prior, ', ')};\n}}\n"
    return text + f"probability ( C | A, B, D ) {{\n{body}}}\n"


def dsc():
    text = 'belief network "sample"\n'
    for name, states in STATES.items():
        text += f'node {name} {{\n  name : "x; {{";\n'
        text += f"  type : discrete [ {len(states)} ] = {{ {quoted(states, ', ')} }};\n}}\n"
    for name, prior in PRIORS.items():
        text += f"probability ( {name} ) {{\n  {join(prior, ', ')};\n}}\n"
    rows = "".join(f"  ({join(key, ', ')}) : {join(row(*key), ', ')};\n" for key in KEYS_FIRST_FASTEST)
    return text + f"probability ( C | A, B, D ) {{\n{rows}}}\n"


def net(numbers=STANDARD, header="", comment=""):
    text = f"net\n{{\n  {header}\n}}\n"
    for name, states in STATES.items():
        text += (
            f'node {name}\n{{\n  label = "5% (of\n}} all);"; % a remark\n  states = ({quoted(states)});\n}}\n'
        )
    for name, parents, flat in families(numbers):
        text += f"potential ({name} | {join(parents)})\n{{\n  data = ({join(flat)}); {comment}\n}}\n"
    return text


def dne():
    text = "// ~->[DNET-1]->~\nbnet sample {\nvisual V1 { font = font {size= 9;}; link 1 { }; };\n"
    for name, parents, flat in families(STANDARD):
        text += f"node {name} {{\n  kind = NATURE;\n  discrete = TRUE;\n"
        text += f"  states = ({join(STATES[name], ', ')});\n  parents = ({join(parents, ', ')});\n"
        text += f'  probs = // first; second\n    ({join(flat, ", ")});\n  title = "a \\" }};";\n  }};\n'
    return text + "};\n"


def xmlbif(numbers=STANDARD, root='BIF VERSION="0.3"', state="OUTCOME", definition="DEFINITION"):
    text = f'<?xml version="1.0"?>\n<{root}>\n<NETWORK>\n'
    for name, states in STATES.items():
        text += f"<VARIABLE><NAME>{name}</NAME>{join(f'<{state}>{s}</{state}>' for s in states)}</VARIABLE>\n"
    for name, parents, flat in families(numbers):
        given = join(f"<GIVEN>{parent}</GIVEN>" for parent in parents)
        text += f"<{definition}><FOR>{name}</FOR>{given}<TABLE>{join(flat)}</TABLE></{definition}>\n"
    return text + "</NETWORK>\n</BIF>\n"


def xdsl(numbers=STANDARD, more="", app="GeNIe 4.0"):
    text = '<?xml version="1.0"?>\n<smile version="1.0" id="sample">\n<nodes>\n'
    for name, parents, flat in families(numbers):
        states = join(f'<state id="{state}"/>' for state in STATES[name])
        text += f'<cpt id="{name}">{states}<parents>{join(parents)}</parents>\n'
        text += f"<probabilities>{join(flat)}</probabilities></cpt>\n"
    return text + f'{more}</nodes>\n<extensions><genie app="{app}"/></extensions>\n</smile>\n'


def uai(numbers=STANDARD, header="BAYES", scope="0 1 2 3", comment=""):
    scopes = "".join(f"{line}{comment}\n" for line in ("1 0", "1 1", "1 2", f"4 {scope}"))
    tables = "".join(f"\n{len(flat)}\n{join(flat)}\n" for _, _, flat in families(numbers))
    return f"{header}\n4\n2 3 4 2\n4\n{scopes}{tables}"


NOISY_MAX = """<noisymax id="N"><state id="high"/><state id="low"/><state id="none"/>
<parents>B A</parents><strengths>2 0 1 0 1</strengths>
<parameters>0.6 0.3 0.1  0.1 0.2 0.7  0 0 1  0.25 0.25 0.5  0 0 1  0.01 0.04 0.95</parameters></noisymax>
"""
DETERMINISTIC = """<deterministic id="F"><state id="x"/><state id="y"/><parents>A B</parents>
<resultingstates>x y y x x x</resultingstates></deterministic>
"""
PARAMETRIC = bif("  (a0, b1, d2) p, 1-(p);\n  default 0.2*((1-q)/(1-0.8)), q;\n") + (
    "parameter p {\n}\nparameter q { value 0.25; }\n"
)
TEXTS = {
    "bif": bif(),
    "dsc": dsc(),
    "net": net(),
    "dne": dne(),
    "xml": xmlbif(),
    "xdsl": xdsl(),
    "uai": uai(),
}


def assert_is_sample(network):
    names = list(STATES)
    if network.variables[0] == "0":
        names = ["0", "1", "2", "3"]
        assert [network.states(name) for name in names] == [tuple("0123"[:size]) for size in (2, 3, 4, 2)]
    else:
        assert {name: network.states(name) for name in network.variables} == STATES
    assert network.parents(names[3]) == tuple(names[:3])
    for name, (_, _, flat) in zip(names, families(STANDARD)):
        entries = network.node(name).rule.entries
        assert entries.dtype == np.float64
        assert entries.shape[1] == len(network.states(name))
        assert entries.ravel().tolist() == list(flat)
