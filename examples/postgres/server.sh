#!/bin/sh
# Runs a throwaway PostgreSQL on loopback. DIR holds it, and PORT is where it listens.
set -eu

# PostgreSQL refuses to run as root. A user namespace gives it another name.
as_user() {
  if [ "$(id -u)" = 0 ]; then unshare --user --map-user=65534 --map-group=65534 "$@"; else "$@"; fi
}

case $1 in
start)
  mkdir -p "$DIR"
  as_user initdb --pgdata="$DIR/data" --username=admin --auth-local=trust --auth-host=scram-sha-256 --no-sync >"$DIR/initdb.log"
  as_user pg_ctl start --pgdata="$DIR/data" --wait --log="$DIR/server.log" \
    --options="-p $PORT -c listen_addresses=127.0.0.1 -c fsync=off -k '$DIR'" >/dev/null
  ;;
password)
  printf '%s\n' '\getenv password PASSWORD' "ALTER ROLE admin PASSWORD :'password'" |
    psql --host="$DIR" --port="$PORT" --username=admin --dbname=postgres --quiet --set=ON_ERROR_STOP=1
  ;;
stop)
  as_user pg_ctl stop --pgdata="$DIR/data" --wait --mode=immediate >/dev/null || true
  rm -r "$DIR"
  ;;
esac
