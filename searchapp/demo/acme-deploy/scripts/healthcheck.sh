#!/bin/sh
# usage: healthcheck.sh SERVICE
set -eu
service=$1

restarts=$(kubectl get pods -l "app=$service" \
    -o 'jsonpath={.items[0].status.containerStatuses[0].restartCount}')
if [ "$restarts" -gt "${MAX_RESTARTS:-5}" ]; then
    echo "DEP-1042 $service restarted $restarts times" >&2
    exit 1
fi
curl --fail --silent --max-time 30 "http://$service.acme.example/ready" || {
    echo "DEP-1051 $service is not ready" >&2
    exit 1
}
