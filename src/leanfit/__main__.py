"""`python -m leanfit` is the command line."""

from leanfit.cli import main

if __name__ == "__main__":
    main()
