#!/usr/bin/env bash
# Checks the deployment files as far as that goes with no Docker or Kubernetes. Part of `./run lint`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

hadolint deploy/Dockerfile
promtool check rules deploy/prometheus/alerts.yml >/dev/null
promtool test rules tests/deploy/alerts_test.yml >/dev/null
if ! command -v helm >/dev/null || ! command -v docker-compose >/dev/null; then
  echo "skipped the chart and the Compose file, which need helm and docker-compose"
  exit
fi
docker-compose -f deploy/compose.yaml config --quiet
chart=deploy/helm/riffle
helm lint --quiet --strict $chart
for values in replicas=2 tokensSecret=,clientCaSecret=ca tlsSecret=,tokensSecret=,insecure=true; do
  helm template riffle $chart --set $values >build/chart.yaml
  kubernetes-validate --strict --quiet build/chart.yaml
done
if helm template riffle $chart --set tlsSecret= >/dev/null 2>&1; then
  echo "the chart must refuse to run without TLS" >&2
  exit 1
fi
