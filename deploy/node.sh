#!/usr/bin/env bash
# Runs one node of a Ray cluster in the foreground, until it is interrupted.
#
#     node.sh head [RAY START OPTION...]
#     node.sh HEAD_HOST [RAY START OPTION...]
#
# Every node needs the same secret in $RAY_AUTH_TOKEN, or in the file that $RAY_AUTH_TOKEN_PATH names.
set -euo pipefail

role=${1:?give "head", or the host of the head to join}
shift
if [[ -z ${RAY_AUTH_TOKEN:-}${RAY_AUTH_TOKEN_PATH:-} ]]; then
  echo "set RAY_AUTH_TOKEN to the cluster's secret; \`openssl rand -hex 32\` makes one" >&2
  exit 2
fi

port=${RAY_PORT:-6380} # Ray's default is Redis's too
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# With statistics off a head still posts a short report, and without this file asks cloud metadata addresses.
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
[[ -e ~/ray_bootstrap_config.yaml ]] || echo '{}' > ~/ray_bootstrap_config.yaml

if [[ $role == head ]]; then
  place=(--head --port="$port" --include-dashboard=false)
else
  place=(--address="$role:$port")
fi
# Tables travel through Redis, so Ray's object store can be small.
exec ray start --block --object-store-memory=200000000 "${place[@]}" "$@"
