"""Sufficient statistics, rank detection, the standardized problem and iterative refinement."""
