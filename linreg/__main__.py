"""`python -m linreg` is the `linreg` command."""

from linreg.cli import main

if __name__ == "__main__":
    main(prog_name="linreg")
