#!/bin/sh
# Makes the files that all members share: make-files.sh FOLDER HOSTNAME...
set -eu
if [ $# -lt 2 ]; then echo "usage: $0 FOLDER HOSTNAME..." >&2; exit 2; fi
umask 077
mkdir "$1" # It fails if the folder exists, so that no key is ever replaced.
cd "$1"
shift

names=DNS:localhost
for host; do names=$names,DNS:$host; done

openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=ekiden-ca -keyout ca.key -out ca.pem
mkdir member
openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=ekiden -CA ca.pem -CAkey ca.key \
  -addext basicConstraints=CA:FALSE -addext "subjectAltName=$names" -keyout member/tls.key -out member/tls.pem
cp ca.pem member/
openssl rand -base64 32 >member/secrets.key
echo "admin:$(openssl rand -hex 16)" >member/passwords
