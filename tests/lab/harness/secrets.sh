# shellcheck shell=bash
# Prints pieces of this node's keys and tokens, each followed by where it is from.

# A key starts with its public half, so the pieces come from near the end: as PEM, and in base64.
pieces() {
  local key
  key=$(sed -n '/BEGIN.*PRIVATE KEY/,/END.*PRIVATE KEY/p')
  [[ $key ]] || return 0
  {
    tail -n 6 <<< "$key" | sed -n '/-----/d; 1,3p'
    base64 -w 64 <<< "$key" | tail -n 6 | sed -n 2,3p
  } | sed "s|\$| $1|"
}

shopt -s nullglob
for path in /etc/kubernetes/pki/{,etcd/}*.key /etc/ssl/etcd/ssl/*.key /var/lib/kubelet/pki/*.{key,pem}; do
  pieces "$path" <<< "$(< "$path")"
done
for path in /etc/kubernetes/*.conf /root/.kube/confi[g]; do
  sed -n 's/.*client-key-data: *//p' "$path" | tr -d \"\' | base64 -d | pieces "$path"
done
for path in /etc/kubernetes/pki/secrets_encryption*; do
  sed -n 's/.*secret: *\(.*\)/\1 encryption key/p' "$path" | tr -d \"\'
done
if [[ -e /etc/kubernetes/admin.conf ]]; then
  kubectl -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token \
    -o go-template='{{range .items}}{{index .data "token-secret" | base64decode}} token{{"\n"}}{{end}}'
fi
