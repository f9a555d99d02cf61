"""Diagnose a 100-bit adder that gets two bits of a sum wrong."""

from itertools import islice
from pathlib import Path

import bncompile as bn

adder = bn.load(Path(__file__).with_name("adder.bn"))
a, b = 3**60, 7**35
shown = (a + b) ^ (1 << 19) ^ (1 << 69)  # Bits 20 and 70 are wrong.
evidence = {
    f"{name}[{bit + 1}]": bool(number >> bit & 1)
    for name, number in [("A", a), ("B", b), ("Sum", shown)]
    for bit in range(adder.consts["N"])
}

print("The likeliest diagnoses:")
diagnoses = list(islice(bn.worlds(adder, evidence), 5))
for world in diagnoses:
    faults = ", ".join(f"{fault.variable} is {fault.state}" for fault in world.departures)
    print(f"  {world.probability:.2e}  {faults}")

suspect = diagnoses[0].departures[0].variable
print(f"\nThe chance that {suspect} works, as the search goes on:")
for bounds in bn.iter_bounds(adder, suspect, evidence, tol=1e-6, strategy="depth-first"):
    lower, upper = bounds["ok"]
    print(f"  about {lower:.3e} to {upper:.3e}")

print(f"\n{bounds}")
