# A default one-node cluster on the runner itself, from the official artifacts, for each minor.
name: clusters
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo build --locked --release --bin bootstrap
      - uses: actions/upload-artifact@v4
        with:
          name: bootstrap
          path: target/release/bootstrap

  cluster:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        minor: ["1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37"]
    env:
      MINOR: ${{ matrix.minor }}
      BOOTSTRAP_LOG_DIR: ${{ github.workspace }}/logs
      KUBECONFIG: ${{ github.workspace }}/admin.conf
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: bootstrap
      - run: chmod +x bootstrap

      # Preflight refuses another runtime. Swap is left for bootstrap to turn off.
      - name: Remove the runner's container runtimes
        run: |
          sudo systemctl stop docker.socket docker.service containerd.service
          dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
            awk '$1 == "installed" && $2 ~ /^(docker|moby-|containerd|podman)/ { print $2 }' |
            xargs -r sudo apt-get purge -y
          sudo rm -rf /etc/containerd /var/lib/containerd /etc/cni/net.d
          if [[ -e /sys/class/net/docker0 ]]; then sudo ip link delete docker0; fi
          sudo iptables --policy FORWARD ACCEPT
          sudo iptables --flush FORWARD

      - name: Let the runner log in to itself
        run: |
          sudo apt-get update && sudo apt-get install -y openssh-server
          sudo ssh-keygen -A
          sudo systemctl start ssh
          chmod go-w ~
          install -d -m 700 ~/.ssh
          ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
          cat ~/.ssh/id_ed25519.pub >> ~/.ssh/authorized_keys
          chmod 600 ~/.ssh/authorized_keys
          sed 's/^/127.0.0.1 /' /etc/ssh/ssh_host_*_key.pub >> ~/.ssh/known_hosts
          ssh -o BatchMode=yes 127.0.0.1 sudo -n true

      - name: Write the inventory
        run: |
          version=$(curl -fsSL --retry 3 "https://dl.k8s.io/release/stable-$MINOR.txt")
          address=$(ip -json -4 route show default | jq -er '.[0].prefsrc')
          tee inventory.yaml << EOF
          all:
            vars: {kube_version: $version}
            hosts:
              node1: {ansible_host: 127.0.0.1, ip: $address}
            children:
              kube_control_plane: {hosts: {node1: }}
              etcd: {hosts: {node1: }}
              kube_node: {hosts: {node1: }}
          EOF

      - run: ./bootstrap apply -i inventory.yaml --yes

      - name: Pods run, and reach a Service by its name
        run: |
          ./bootstrap kubeconfig -i inventory.yaml --out "$KUBECONFIG"
          kubectl version -o json | jq -e '.serverVersion.gitVersion | startswith("v\(env.MINOR).")'
          kubectl -n kube-system get deployments,daemonsets -o name |
            xargs -n 1 kubectl -n kube-system rollout status --timeout 5m
          kubectl wait nodes --all --for condition=Ready --timeout 2m
          image=registry.k8s.io/e2e-test-images/agnhost:2.53
          kubectl run server --image "$image" --port 8080 --expose -- netexec --http-port 8080
          kubectl wait pod/server --for condition=Ready --timeout 3m
          kubectl run client --image "$image" --restart OnFailure -- connect --timeout 10s server:8080
          kubectl wait pod/client --for 'jsonpath={.status.phase}=Succeeded' --timeout 3m

      - name: Nothing is left to do
        run: ./bootstrap plan -i inventory.yaml --detailed-exitcode

      - if: failure()
        run: |
          mkdir -p logs
          sudo journalctl --no-pager -u containerd -u etcd -u kubelet | tee logs/journal.txt > /dev/null
          ./bootstrap status -i inventory.yaml
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ matrix.minor }}
          path: logs
