# shellcheck shell=bash disable=SC2154
# Follows lab/node/by-hand.sh, and lays a cluster out as kubespray does.

prepare_for_kubespray() {
  install_runtime /usr/local/bin
  mkdir /etc/kubernetes/ssl
  ln -s /etc/kubernetes/ssl /etc/kubernetes/pki
  kubelet_config 10.233.0.3 > /etc/kubernetes/kubelet-config.yaml
  echo "KUBELET_ARGS=\"$kubelet_files --config=/etc/kubernetes/kubelet-config.yaml --node-ip=$address\"" \
    > /etc/kubernetes/kubelet.env
  # shellcheck disable=SC2016
  unit kubelet EnvironmentFile=/etc/kubernetes/kubelet.env 'ExecStart=/usr/local/bin/kubelet $KUBELET_ARGS'
}

init_as_kubespray() {
  local ssl=/etc/ssl/etcd/ssl
  etcd_as_root $ssl
  cat > /etc/kubernetes/ssl/secrets_encryption.yaml << END
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers: [{secretbox: {keys: [{name: key, secret: $(openssl rand -base64 32)}]}}, {identity: {}}]
END
  init 10.233.0.3 << END
certificatesDir: /etc/kubernetes/ssl
etcd:
  external:
    endpoints: [https://$address:2379]
    caFile: $ssl/ca.pem
    certFile: $ssl/node-$name.pem
    keyFile: $ssl/node-$name-key.pem
apiServer:
  certSANs: [localhost, 127.0.0.1]
  extraArgs:
  - {name: max-requests-inflight, value: "401"}
  - {name: encryption-provider-config, value: /etc/kubernetes/ssl/secrets_encryption.yaml}
END
  kubectl -n kube-system get service kube-dns -o yaml |
    sed 's/^  name: kube-dns/  name: coredns/; s/10.233.0.10/10.233.0.3/; /uid:\|resourceVersion:/d' | kubectl create -f -
  kubectl -n kube-system delete service kube-dns
  printf '%s\n' '[Service]' ExecStart=/bin/true > /etc/systemd/system/k8s-certs-renew.service
  printf '%s\n' '[Timer]' OnCalendar=monthly '[Install]' WantedBy=timers.target > /etc/systemd/system/k8s-certs-renew.timer
  systemctl -q enable --now k8s-certs-renew.timer
}

etcd_as_root() {
  tar -C /usr/local/bin --strip-components 1 -xf /root/artifacts/etcd.tar.gz
  useradd --system etcd
  install -d -m 700 -o etcd "$1" /var/lib/etcd
  cd "$1" || exit
  local new=(openssl req -x509 -newkey rsa:2048 -nodes -days 36500) kind
  "${new[@]}" -subj /CN=etcd-ca -keyout ca-key.pem -out ca.pem
  for kind in member admin node; do
    "${new[@]}" -subj "/CN=etcd-$kind-$name" -CA ca.pem -CAkey ca-key.pem -keyout "$kind-$name-key.pem" -out "$kind-$name.pem" \
      -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$name,IP:$address,IP:127.0.0.1"
  done
  chown etcd ./*
  for kind in '' PEER_; do
    printf "ETCD_$kind%s\n" "TRUSTED_CA_FILE=$1/ca.pem" "CERT_FILE=$1/member-$name.pem" \
      "KEY_FILE=$1/member-$name-key.pem" CLIENT_CERT_AUTH=true
  done > /etc/etcd.env
  printf 'ETCD_%s\n' NAME=etcd1 DATA_DIR=/var/lib/etcd INITIAL_CLUSTER_TOKEN=k8s_etcd \
    "INITIAL_CLUSTER=etcd1=https://$address:2380" "INITIAL_ADVERTISE_PEER_URLS=https://$address:2380" \
    "LISTEN_PEER_URLS=https://$address:2380" "ADVERTISE_CLIENT_URLS=https://$address:2379" \
    "LISTEN_CLIENT_URLS=https://$address:2379,https://127.0.0.1:2379" >> /etc/etcd.env
  unit etcd Type=notify EnvironmentFile=/etc/etcd.env ExecStart=/usr/local/bin/etcd
  systemctl start etcd
}

# busybox stands in for nginx, of which the lab has no image.
balance_locally() {
  cat > /etc/kubernetes/manifests/nginx-proxy.yml << END
apiVersion: v1
kind: Pod
metadata: {name: nginx-proxy, namespace: kube-system}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
  - {name: nginx-proxy, image: "lab.test/busybox:1", command: [busybox, nc, -ll, -p, "6443", -e, busybox, nc, $first, "6443"]}
END
  sed -i 's|server: .*|server: https://localhost:6443|' /etc/kubernetes/kubelet.conf
  systemctl restart kubelet
}

prepare_for_calico() {
  prepare_for_kubespray
  rm /etc/cni/net.d/05-pods.conflist
  # The lab has no bandwidth plugin. Like it, portmap does nothing for a pod that asks for nothing.
  cp /opt/cni/bin/portmap /opt/cni/bin/bandwidth
  ip route flush root 10.233.64.0/18
}
