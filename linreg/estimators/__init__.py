"""The solver protocol, fitted models, the solver registry and serialization."""
