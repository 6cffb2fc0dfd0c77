# kubelet, with its files where kubeadm expects them.
when: kubernetes
after: [containerd, resolver, network, kube-vip, load-balancer, local-balancer]
resources:
  - artifact: kubelet
    path: "{{ paths.bin_dir }}/kubelet"
  - directory: "{{ paths.manifest_dir }}"

  - file: "{{ paths.kubelet_dir }}/config.yaml"
    content: "{{ documents.kubelet_config }}"
    mode: "0600"
  - file: "{{ paths.config_dir }}/kubelet.conf"
    content: "{{ documents.kubelet_kubeconfig }}"
    mode: "0600"
  - file: "{{ paths.kubelet_dir }}/kubeadm-flags.env"
    content: |
      KUBELET_KUBEADM_ARGS="--hostname-override={{ node.name }} --node-ip={{ node.addresses | join(',') }}"
  # kubeadm reads the runtime's socket from here when it upgrades a node.
  - file: "{{ paths.kubelet_dir }}/instance-config.yaml"
    content: |
      containerRuntimeEndpoint: unix://{{ paths.containerd_socket }}
  # Counts only when the node first registers, so it is no input of the service.
  - file: "{{ paths.kubelet_dir }}/registration.env"
    content: |
      KUBELET_REGISTRATION_ARGS="{{ ('--register-with-taints=' ~ taints | join(',')) if taints else '' }}"
  - file: "{{ paths.unit_dir }}/kubelet.service"
    template: kubelet.service.j2
    mode: "0600"
  - file: "{{ paths.unit_dir }}/kubelet.service.d/10-kubeadm.conf"
    content: |
      # Managed by bootstrap. Hides the file of this name in kubeadm's package, which has another ExecStart.
    mode: "0600"

  - service: kubelet
    inputs:
      - "{{ paths.bin_dir }}/kubelet"
      - "{{ paths.kubelet_dir }}/config.yaml"
      - "{{ paths.kubelet_dir }}/kubeadm-flags.env"
      - "{{ paths.config_dir }}/kubelet.conf"
      - "{{ paths.kubelet_dir }}/pki/kubelet-client-issued.pem"
      - "{{ paths.cert_dir }}/ca.crt"
      - "{{ paths.unit_dir }}/kubelet.service"
      - "{{ paths.unit_dir }}/kubelet.service.d/10-kubeadm.conf"
    check: unit_listens kubelet {{ machine.kubelet.config.port | default(10250) | sh }}
