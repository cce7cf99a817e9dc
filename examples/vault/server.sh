#!/bin/sh
# Runs a throwaway Vault in dev mode on loopback. DIR holds it, and PORT is where it listens.
set -eu
export VAULT_ADDR="http://127.0.0.1:${PORT:-}"

case $1 in
start)
  mkdir -p "$DIR"
  (umask 077 && od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >"$DIR/root-token")
  VAULT_DEV_ROOT_TOKEN_ID=$(cat "$DIR/root-token") \
    vault server -dev -dev-no-store-token -dev-listen-address="127.0.0.1:$PORT" >"$DIR/server.log" 2>&1 &
  echo $! >"$DIR/pid"
  for _ in $(seq 300); do
    VAULT_TOKEN=$(cat "$DIR/root-token") vault read secret/config >/dev/null 2>&1 && exit
    sleep 0.2
  done
  exit 1
  ;;
token)
  VAULT_TOKEN=$(cat "$DIR/root-token")
  export VAULT_TOKEN
  [ ! -f "$DIR/accessor" ] || vault token revoke -accessor "$(cat "$DIR/accessor")" >/dev/null
  printf %s "$TOKEN" | vault write -field=token_accessor auth/token/create-orphan id=- >"$DIR/accessor" 2>/dev/null
  ;;
stop)
  kill "$(cat "$DIR/pid")" || true
  while vault status >/dev/null 2>&1; do sleep 0.1; done
  rm -r "$DIR"
  ;;
esac
