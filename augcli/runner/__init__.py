"""One run, from a spec and IN to OUT."""

from augcli.output.apply import Progress
from augcli.runner.inputs import Input, open_input
from augcli.runner.run import Options, run
from augcli.runner.summary import Failure, Summary

__all__ = ["Failure", "Input", "Options", "Progress", "Summary", "open_input", "run"]
