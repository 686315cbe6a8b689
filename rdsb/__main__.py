"""`python -m rdsb` is the `rdsb` command."""

from rdsb.cli import main

if __name__ == "__main__":
    main(prog_name="rdsb")
