# shellcheck shell=bash disable=SC2154
# Builds a cluster without bootstrap, from the lab's artifacts in /root/artifacts.
# Given: name, address, first (the address of cp1), number (of the node's pod range) and routes.

install_runtime() {
  hostname "$name"
  echo "$address $name" >> /etc/hosts
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install -y iptables conntrack > /dev/null
  sysctl -qw net.ipv4.ip_forward=1
  cd /root/artifacts || exit
  mkdir -p /opt/cni/bin /etc/cni/net.d /etc/containerd /etc/kubernetes/manifests
  tar -C /usr/local -xf containerd.tar.gz
  tar -C /opt/cni/bin -xf cni-plugins.tar.gz
  install runc /usr/local/bin
  install kubeadm kubelet kubectl "$1"
  cat > /etc/containerd/config.toml << 'END'
version = 3
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "registry.k8s.io/pause:3.10.1"
END
  unit containerd Type=notify ExecStart=/usr/local/bin/containerd Delegate=yes KillMode=process
  systemctl start containerd
  for image in images/*.tar; do ctr -n k8s.io images import --local "$image" > /dev/null; done
  echo '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
    "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.233.'"$number"'.0/24"}}]}' \
    > /etc/cni/net.d/05-pods.conflist
  ip -batch - <<< "$routes"
}

# unit NAME SETTING...
unit() {
  printf '%s\n' '[Service]' "${@:2}" Restart=always RestartSec=2 '[Install]' WantedBy=multi-user.target \
    > "/etc/systemd/system/$1.service"
  systemctl daemon-reload
  systemctl -q enable "$1"
}

kubelet_files='--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf'

# As the packages lay it out.
prepare_for_kubeadm() {
  install_runtime /usr/bin
  mkdir -p /usr/lib/systemd/system/kubelet.service.d
  printf '%s\n' '[Service]' EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env ExecStart= \
    "ExecStart=/usr/bin/kubelet $kubelet_files --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS" \
    > /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf
  unit kubelet ExecStart=/usr/bin/kubelet
}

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

kubelet_config() {
  cat << END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
cgroupDriver: systemd
clusterDNS: [$1]
clusterDomain: cluster.local
staticPodPath: /etc/kubernetes/manifests
rotateCertificates: true
failCgroupV1: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
END
}

# init DNS-ADDRESS: standard input has the rest of the ClusterConfiguration.
init() {
  cat > /etc/kubernetes/kubeadm-config.yaml << END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
controlPlaneEndpoint: $first:6443
networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
dns: {imageTag: v$(sed -n 's/coredns_version: //p' /root/artifacts/versions)}
$(cat)
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
---
$(kubelet_config "$1")
END
  kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --ignore-preflight-errors all
  install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config
  # The lab's CoreDNS is too old for this setting.
  kubectl -n kube-system get configmap coredns -o yaml | grep -v '^ *disable ' | kubectl replace -f -
}

init_as_kubeadm() {
  init 10.233.0.10 << END
etcd: {local: {imageTag: $(sed -n 's/etcd_image_tag: //p' /root/artifacts/versions)}}
apiServer: {extraArgs: [{name: max-requests-inflight, value: "401"}]}
END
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
