"""The `hldsearch` command. Django is loaded only once no running server has answered."""

import sys

from searchapp.management.relay import relay


def main() -> None:
    """Run as `hldsearch`."""
    relay(sys.argv[1:])
    from hldsearch.commands import run

    run()
