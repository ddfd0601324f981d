#!/bin/sh
# Grants a principal the rights of one role. PREFIX is the setting `prefix`; INPUTS lists your own input topics.
#
#   INPUTS="posts profiles" acls.sh worker User:agewatch --bootstrap-server HOST:PORT --command-config admin.properties
#
# worker     run, topics create and doctor
# forwarder  forward and alerts; OSPREY_TOPIC adds the right to write there
# publisher  feed, label and erase, and your own producers
set -eu
[ $# -ge 3 ] || { sed -n '2,8s/^# \{0,1\}//p' "$0" >&2; exit 2; }
role=$1 principal=$2 prefix=${PREFIX:-agewatch}
shift 2
allow() { kafka-acls.sh --add --allow-principal "$principal" "$@"; }

case $role in
worker)
    allow "$@" --resource-pattern-type prefixed --topic "$prefix." \
        --operation Read --operation Write --operation Create --operation DescribeConfigs
    allow "$@" --resource-pattern-type prefixed --transactional-id "$prefix." --operation Write
    allow "$@" --group "$prefix" --operation Read
    for topic in ${INPUTS:-}; do allow "$@" --topic "$topic" --operation Read; done
    ;;
forwarder)
    allow "$@" --topic "$prefix.alerts" --operation Read
    allow "$@" --resource-pattern-type prefixed --group "$prefix.forward." --operation Read
    for topic in ${OSPREY_TOPIC:-}; do allow "$@" --topic "$topic" --operation Write; done
    ;;
publisher)
    allow "$@" --topic "$prefix.posts" --topic "$prefix.labels" --operation Write
    ;;
*)
    echo "the role is worker, forwarder or publisher, not $role" >&2
    exit 2
    ;;
esac
