#!/usr/bin/env bash
# Prints the Secret with which a manager reaches the worker in kubectl's current context.
set -euo pipefail

usage() {
  cat >&2 <<TEXT
Usage: $0 NAME [MANAGER_NAMESPACE] | kubectl --context MANAGER apply -f -

Apply deploy/worker/ to the worker first, and point \$KUBECONFIG at the worker. Set \$SERVER if the
manager reaches it at another URL than you do.
TEXT
  exit 2
}

fail() {
  echo "$0: $*" >&2
  exit 1
}

from_account() {
  kubectl --namespace cohortd-system get secret multikueue-manager --output "jsonpath={.data.$1}"
}

from_context() {
  kubectl config view --minify --flatten --output "jsonpath={.clusters[0].cluster.$1}"
}

[[ $# == 1 || $# == 2 ]] || usage
[[ $1 != -* ]] || usage

# kube-controller-manager fills the token in a moment after the Secret is made.
for _ in {1..30}; do
  token=$(from_account token) || fail "run 'kubectl apply -f deploy/worker/' on the worker first"
  [[ -z $token ]] || break
  sleep 1
done
[[ -n $token ]] || fail "the worker has put no token in Secret cohortd-system/multikueue-manager"

server=${SERVER:-$(from_context server)}
[[ $server =~ ^https://[^[:space:]\"\\]+$ ]] || fail "the worker's server must be an https:// URL"

# Through stdin, so that the token is never among a process's arguments.
kubectl create secret generic "$1" --namespace "${2:-cohortd-system}" --dry-run=client --output yaml \
  --from-file kubeconfig=/dev/stdin <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: worker
contexts:
- name: worker
  context: {cluster: worker, user: manager}
clusters:
- name: worker
  cluster:
    server: "$server"
    tls-server-name: "$(from_context tls-server-name)"
    certificate-authority-data: "$(from_context certificate-authority-data)"
users:
- name: manager
  user:
    token: "$(base64 --decode <<<"$token")"
KUBECONFIG
