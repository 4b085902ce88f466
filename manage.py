#!/usr/bin/env python3
from hldsearch.commands import manage

if __name__ == "__main__":
    manage()
