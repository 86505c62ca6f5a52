#!/bin/sh
# Make the namespace and nightdesk's search attributes, at TEMPORAL_ADDRESS. Safe to repeat.
set -eu
namespace=${TEMPORAL_NAMESPACE:-default}

# The server may still be starting, and takes some seconds to learn of a new namespace.
patiently() {
    tries=0
    until "$@"; do
        tries=$((tries + 1))
        [ "$tries" -lt 60 ] || exit 1
        sleep 2
    done
}

make_namespace() {
    temporal operator namespace describe --namespace "$namespace" >/dev/null 2>&1 ||
        temporal operator namespace create --namespace "$namespace" --retention 720h
}

patiently make_namespace
for name in NightdeskStatus NightdeskDepth NightdeskBatch NightdeskSchedule; do
    patiently temporal operator search-attribute create --namespace "$namespace" --name "$name" --type Keyword
done
