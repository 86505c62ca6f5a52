#!/bin/sh
# Make Temporal's two databases, or bring them up to this version. Safe to repeat.
set -eu

prepare() {
    tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u nightdesk --db $1"
    $tool create
    $tool setup-schema -v 0.0
    $tool update-schema -d "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

prepare temporal temporal
prepare temporal_visibility visibility
