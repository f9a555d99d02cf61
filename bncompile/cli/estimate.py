"""`bncompile estimate`."""

import json
import math
from typing import TYPE_CHECKING, Annotated

from typer import Option

import bncompile as bn
from bncompile.cli import options
from bncompile.cli.sample import Seed
from bncompile.errors import QueryError

if TYPE_CHECKING:
    from bncompile.approximate.estimates import Estimates

Method = Annotated[
    str,
    Option(
        "--method",
        metavar="METHOD",
        help="importance, likelihood-weighting, rejection, gibbs, mean-field or loopy.",
    ),
]
Samples = Annotated[
    float | None,
    Option(
        "-n",
        "--samples",
        metavar="N",
        help="The most draws, such as 1e6; or sweeps, for the last two methods.",
    ),
]
Seconds = Annotated[float | None, Option("--seconds", metavar="S", help="How long to work.")]
TableEntries = Annotated[
    int | None,
    Option(
        "--table-entries", metavar="N", help="The largest table in importance's proposal. [default: by cost]"
    ),
]
Damping = Annotated[
    float | None,
    Option("--damping", metavar="SHARE", help="What loopy keeps of each old message. [default: 0.3]"),
]


def estimate(
    net: options.NetFile,
    question: options.QuestionText = "P(*)",
    method: Method = "importance",
    samples: Samples = None,
    seconds: Seconds = None,
    seed: Seed = None,
    table_entries: TableEntries = None,
    damping: Damping = None,
    as_json: options.Json = False,
    param: options.ParamTexts = None,
    const: options.ConstTexts = None,
    evidence: options.EvidenceFile = None,
) -> None:
    """Print each target's approximate posterior: by sampling, with errors, or by a variational method."""
    network = options.read_network(net, const)
    asked = options.read_question(network, question, evidence, param)
    targets = network.variables if asked.targets is None else asked.targets
    if asked.states and len(targets) > 1:
        raise QueryError("estimate gives no joint table; ask for one proposition, as in P(A=a and B=b)")
    estimates = bn.estimate(
        asked.net,
        targets,
        asked.evidence,
        method=method,
        samples=samples,
        seconds=seconds,
        do=asked.do,
        params=asked.params,
        seed=seed,
        table_entries=table_entries,
        damping=damping,
    )
    if as_json:
        print(_json(estimates))
    elif asked.states:
        print(estimates[targets[0]].sentence(question.strip(), asked.states[targets[0]]))
    else:
        print(estimates[targets[0]] if len(targets) == 1 else estimates)


def _json(estimates: "Estimates") -> str:
    """What `query --json` prints, with the errors and diagnostics. Null stands for an error that is not known."""
    each_one = {name: estimates[name] for name in estimates}
    errors = {
        name: dict(zip(each, each.stderr.tolist()))
        for name, each in each_one.items()
        if each.stderr is not None
    }
    answer = {
        "posteriors": estimates.to_dict(),
        "log_evidence": estimates.log_evidence,
        "stderr": errors or None,
        "diagnostics": {
            key: None if fact == math.inf else fact for key, fact in estimates.diagnostics.items()
        },
    }
    return json.dumps(answer, ensure_ascii=False)
