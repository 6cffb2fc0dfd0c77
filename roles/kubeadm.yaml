# Kubernetes' command-line tools.
when: kubernetes
resources:
  - artifact: kubeadm
    path: "{{ paths.bin_dir }}/kubeadm"
  - when: node.roles.control_plane
    artifact: kubectl
    path: "{{ paths.bin_dir }}/kubectl"
