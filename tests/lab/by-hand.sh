# shellcheck shell=bash
# Readies w3, which has the binaries, for `kubeadm join`.
hostname w3
echo '127.0.1.1 w3' >> /etc/hosts
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y iptables conntrack
sysctl -w net.ipv4.ip_forward=1
cat > /etc/systemd/system/kubelet.service << 'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml \
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
  --kubeconfig=/etc/kubernetes/kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
END
systemctl daemon-reload
systemctl start containerd
ctr version
