"""TRANSITIONAL: these are in options.py."""

from treegen.codegen.sql.options import PREDICTION, probability_names, rule_id_names

__all__ = ["PREDICTION", "probability_names", "rule_id_names"]
