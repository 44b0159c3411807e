"""`python -m cdsym` is the `cdsym` command."""

from cdsym.cli import main

if __name__ == "__main__":
    main(prog_name="cdsym")
