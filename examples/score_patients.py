"""Rank patients by their risk of pneumonia. The network and the patients are made up."""

from pathlib import Path

import pandas as pd

import bncompile as bn

HERE = Path(__file__).parent
RISK = "P(Pneumonia=true)"

net = bn.load(HERE / "clinic.bn")
# Left to itself, pandas would take a state such as None for an empty cell.
patients = pd.read_csv(HERE / "patients.csv", index_col="patient", dtype=str, keep_default_na=False)

diagnose = bn.compile(net, "Pneumonia", inputs=patients.columns, free="flu_rate")
scores = diagnose.batch(patients)
epidemic = diagnose.batch(patients, params={"flu_rate": 0.4})

report = patients.assign(risk=scores[RISK], risk_in_epidemic=epidemic[RISK])
print(report.dropna().sort_values("risk", ascending=False).round(3).to_string())
print("\nRecords that the network rules out:", ", ".join(report.index[report["risk"].isna()]))
