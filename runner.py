"""Reproduce the paper's figures: `rdsb reproduce specs/paper`, with the same options."""

import sys
from pathlib import Path

from rdsb.cli import main

if __name__ == "__main__":
    paper = Path(__file__).resolve().parent / "specs" / "paper"
    main(["reproduce", str(paper), *sys.argv[1:]])
