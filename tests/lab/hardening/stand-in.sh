#!/bin/sh
# Serves three OIDC issuers and the API server's three webhooks from haproxy, on port 9443 of the
# address in $address. Leaves its certificate and a token of each issuer in /run/stand-in.
set -eu
: "${address:?}"
systemctl stop stand-in 2>/dev/null || true
mkdir -p /run/stand-in
cd /run/stand-in

base64url() { basenc --base64url -w0 | tr -d =; }
answer() { echo "  http-request return status 200 content-type application/json file $PWD/$1 if $2"; }
review() { echo "{\"apiVersion\": \"$1.k8s.io/v1beta1\", \"kind\": \"$2\", \"status\": $3}"; }

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stand-in -addext "subjectAltName=IP:$address" \
  -keyout server.crt.key -out server.crt
cat >haproxy.cfg <<END
global
  log stdout format raw local0
frontend all
  mode http
  log global
  option httplog
  option http-buffer-request
  timeout client 30s
  bind :9443 ssl crt $PWD/server.crt
END

for issuer in staff partners strangers; do
  url=https://$address:9443/$issuer
  openssl genrsa -out "$issuer.key" 2048
  modulus=$(openssl rsa -in "$issuer.key" -noout -modulus | cut -d= -f2 | basenc --base16 -d | base64url)
  echo "{\"issuer\": \"$url\", \"jwks_uri\": \"$url/keys\"}" >"$issuer.discovery"
  echo "{\"keys\": [{\"kty\": \"RSA\", \"alg\": \"RS256\", \"e\": \"AQAB\", \"n\": \"$modulus\"}]}" >"$issuer.keys"
  claims="{\"iss\": \"$url\", \"aud\": \"lab\", \"sub\": \"user\", \"exp\": $(($(date +%s) + 3600))}"
  signed=$(printf '{"alg": "RS256"}' | base64url).$(printf %s "$claims" | base64url)
  echo "$signed.$(printf %s "$signed" | openssl dgst -sha256 -sign "$issuer.key" | base64url)" >"$issuer.token"
  answer "$issuer.discovery" "{ path /$issuer/.well-known/openid-configuration }" >>haproxy.cfg
  answer "$issuer.keys" "{ path /$issuer/keys }" >>haproxy.cfg
done

echo open-sesame >webhook.token
review authentication TokenReview '{"authenticated": true, "user": {"username": "hooked"}}' >known
review authentication TokenReview '{"authenticated": false}' >unknown
review authorization SubjectAccessReview '{"allowed": true}' >allowed
review authorization SubjectAccessReview '{"allowed": false}' >undecided
{
  answer known '{ path /authenticate } { req.body -m sub open-sesame }'
  answer unknown '{ path /authenticate }'
  answer allowed '{ path /authorize } { req.body -m sub hooked }'
  answer undecided '{ path /authorize }'
  echo '  http-request return status 200 if { path /audit }'
} >>haproxy.cfg
systemd-run --unit stand-in haproxy -db -f "$PWD/haproxy.cfg"
