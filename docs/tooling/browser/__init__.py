"""The Python that the site runs in the reader's browser."""
