"""Least-squares inference: standard errors, intervals, tests and diagnostics."""
