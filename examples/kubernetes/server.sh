#!/bin/sh
# Runs etcd and kube-apiserver on loopback, with no nodes. DIR holds them, and PORT is the API's.
set -eu

stop() {
  [ -f "$DIR/$1.pid" ] || return 0
  pid=$(cat "$DIR/$1.pid")
  kill -9 "$pid" 2>/dev/null || true
  while ps -o stat= -p "$pid" | grep -qv Z; do sleep 0.1; done
}

case $1 in
start)
  mkdir -p "$DIR"
  openssl genrsa -out "$DIR/accounts.key" 2048 2>/dev/null
  etcd --data-dir="$DIR/etcd" --unsafe-no-fsync \
    --listen-client-urls="http://127.0.0.1:$ETCD_PORT" --advertise-client-urls="http://127.0.0.1:$ETCD_PORT" \
    --listen-peer-urls="http://127.0.0.1:$PEER_PORT" >"$DIR/etcd.log" 2>&1 &
  echo $! >"$DIR/etcd.pid"
  ;;
token)
  # The API server reads its tokens only when it starts.
  stop api
  (umask 077 && printf '%s,admin,admin,system:masters\n' "$TOKEN" >"$DIR/tokens.csv")
  kube-apiserver --etcd-servers="http://127.0.0.1:$ETCD_PORT" --bind-address=127.0.0.1 --secure-port="$PORT" \
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir="$DIR/certs" \
    --token-auth-file="$DIR/tokens.csv" --authorization-mode=RBAC --service-cluster-ip-range=192.0.2.0/24 \
    --service-account-issuer=https://localhost --service-account-key-file="$DIR/accounts.key" \
    --service-account-signing-key-file="$DIR/accounts.key" >"$DIR/api.log" 2>&1 &
  echo $! >"$DIR/api.pid"
  for _ in $(seq 600); do
    curl --silent --fail --insecure --noproxy '*' --output /dev/null "https://127.0.0.1:$PORT/readyz" && exit
    sleep 0.2
  done
  exit 1
  ;;
stop)
  stop api
  stop etcd
  rm -r "$DIR"
  ;;
esac
