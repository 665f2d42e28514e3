"""Build tools for the course site. They are not part of the linreg package."""
