"""Norms, Gram matrices, factorizations, double-double arithmetic and their error bounds."""
