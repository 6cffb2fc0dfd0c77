# shellcheck shell=bash disable=SC2154
# Runs on a node. Builds a cluster as kubeadm's manual says, from the artifacts in /root/artifacts.
# Given: name, address, endpoint, number (of the node's pod CIDR) and routes (for `ip -batch`).

install_runtime() {
  hostname "$name"
  echo "$address $name" >> /etc/hosts
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends iptables conntrack > /dev/null
  sysctl -qw net.ipv4.ip_forward=1
  cd /root/artifacts || exit
  mkdir -p /opt/cni/bin /etc/cni/net.d /etc/containerd /etc/kubernetes/manifests
  tar -C /usr/local -xf containerd.tar.gz
  tar -C /opt/cni/bin -xf cni-plugins.tar.gz
  install runc /usr/local/bin
  install kube* "$1"
  cat > /etc/containerd/config.toml << END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
cni.bin_dir = "/opt/cni/bin"
sandbox_image = "registry.k8s.io/pause:$(sed -n 's/pod_infra_version: "\(.*\)"/\1/p' versions)"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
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
controlPlaneEndpoint: $endpoint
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
  kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --upload-certs --ignore-preflight-errors all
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

stage_upgrade() {
  cd /root/newer || exit
  for image in images/*.tar; do ctr -n k8s.io images import --local "$image" > /dev/null; done
  install kubeadm /usr/bin
}

# A restart of an API server fails the requests that it was serving.
insist() {
  for _ in {1..120}; do
    "$@" && return
    sleep 0.5
  done
  return 1
}

upgrade_kubelet() {
  install /root/newer/kube* /usr/bin
  systemctl restart kubelet
}

# return_to_service NODE VERSION: the next node may go down once this one's static pods are back.
return_to_service() {
  insist kubectl wait --timeout 1m --for "jsonpath={.status.nodeInfo.kubeletVersion}=$2" "node/$1"
  insist kubectl wait --timeout 1m --for condition=Ready "node/$1"
  [[ $1 != cp* ]] || insist kubectl --namespace kube-system wait --timeout 5s --for condition=Ready \
    pod/{etcd,kube-{apiserver,controller-manager,scheduler}}-"$1"
  insist kubectl uncordon "$1"
}

# balance VIRTUAL_ADDRESS SERVER_ADDRESS...
balance() {
  local server
  DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends haproxy keepalived > /dev/null
  {
    printf '%s\n' 'listen api' 'mode tcp' 'bind :8443' 'timeout connect 1s' 'timeout client 1h' 'timeout server 1h' \
      'option httpchk GET /readyz'
    for server in "${@:2}"; do echo "server $server $server:6443 check check-ssl verify none inter 1s rise 1"; done
  } > /etc/haproxy/haproxy.cfg
  printf '%s\n' 'vrrp_instance api {' 'interface eth0' 'virtual_router_id 51' "priority ${address##*.}" \
    'virtual_ipaddress {' "$1" '}' '}' > /etc/keepalived/keepalived.conf
  systemctl restart haproxy keepalived
}
