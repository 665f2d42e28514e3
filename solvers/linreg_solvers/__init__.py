"""The built-in solvers: ordinary plugins, one algorithm per file."""
