"""`python -m textgrove`."""

from textgrove.cli import main

if __name__ == "__main__":
    main()
