import sys

import pytest

import bncompile as bn
from bncompile.cli import main


@pytest.fixture(scope="session")
def plant(examples):
    return bn.load(examples / "plant.bn")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """A command, in this process and an empty folder: its status, its output and its messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # Put back afterwards, since the command sets it.

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["bncompile", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return command
