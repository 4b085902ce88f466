#!/bin/sh
# usage: rollback.sh SERVICE [REVISION]
set -eu
service=$1

# To Helm, revision 0 is the one before the current one.
helm rollback "$service" "${2:-0}" --wait --timeout 5m
scripts/healthcheck.sh "$service"
