# Command-line tools for people; bootstrap itself works without them.
when: kubernetes
resources:
  - when: "'crictl' in machine.artifacts"
    artifact: crictl
    into: "{{ paths.bin_dir }}"
    only: [crictl]
  - when: "'crictl' in machine.artifacts"
    file: /etc/crictl.yaml
    content: |
      runtime-endpoint: unix://{{ paths.containerd_socket }}
      image-endpoint: unix://{{ paths.containerd_socket }}
      timeout: 30

  - when: "'nerdctl' in machine.artifacts"
    artifact: nerdctl
    into: "{{ paths.bin_dir }}"
    only: [nerdctl]
  - when: "'nerdctl' in machine.artifacts"
    file: /etc/nerdctl/nerdctl.toml
    content: |
      address = {{ ('unix://' ~ paths.containerd_socket) | toml }}
      namespace = "k8s.io"
      snapshotter = {{ machine.containerd.snapshotter | toml }}
      cni_path = {{ paths.cni_bin_dir | toml }}
      hosts_dir = {{ [paths.containerd_config_dir ~ '/certs.d'] | toml }}

  - when: "'helm' in machine.artifacts"
    artifact: helm
    into: "{{ paths.bin_dir }}"
    only: [helm]
