"""Model formulas: the parser, contrasts, the design specification and the design matrix."""
