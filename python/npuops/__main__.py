"""`python -m npuops`, which is the `npuops` command."""

from npuops._cli.main import main

if __name__ == "__main__":
    main()
