#!/bin/sh
# usage: deploy.sh SERVICE VERSION ENVIRONMENT
set -eu
service=$1 version=$2 environment=$3

for weight in 5 50 100; do
    helm upgrade "$service" "charts/$service" --wait \
        --values "config/$environment.yaml" --set "image.tag=$version,canary.weight=$weight"
    if ! scripts/healthcheck.sh "$service"; then
        echo "Stopped at $weight% of traffic. See docs/troubleshooting.md." >&2
        exit 1
    fi
    [ "$weight" = 100 ] || sleep 600
done
