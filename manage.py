#!/usr/bin/env python
"""The same as the `okayed` command."""

from okayed.cli import main

if __name__ == "__main__":
    main()
