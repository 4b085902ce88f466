#!/usr/bin/env python3
from hldsearch.cli import manage

if __name__ == "__main__":
    manage()
