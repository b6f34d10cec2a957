"""YAML, or a dict, to a frozen Spec."""

from augcli.spec.loading import SpecSource, load_spec, load_spec_file, parse_spec, with_overrides
from augcli.spec.model import CsvOptions, LabelOptions, Normalize, Spec

__all__ = [
    "CsvOptions",
    "LabelOptions",
    "Normalize",
    "Spec",
    "SpecSource",
    "load_spec",
    "load_spec_file",
    "parse_spec",
    "with_overrides",
]
