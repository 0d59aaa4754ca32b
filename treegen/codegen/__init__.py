"""Conditions to code, through the templates."""
