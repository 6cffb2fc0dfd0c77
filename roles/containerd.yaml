# The container runtime, and the images that the inventory supplies as archives.
when: kubernetes
after: [preinstall]
resources:
  - artifact: containerd
    into: "{{ paths.bin_dir }}"
    only: [containerd, containerd-shim-runc-v2, ctr]
  - artifact: runc
    path: "{{ paths.bin_dir }}/runc"
  - artifact: cni
    into: "{{ paths.cni_bin_dir }}"
  - directory: "{{ paths.cni_config_dir }}"

  - file: "{{ paths.containerd_config_dir }}/config.toml"
    template: containerd.toml.j2
    mode: "0640"
  - each: machine.containerd.registries | items
    file: "{{ paths.containerd_config_dir }}/certs.d/{{ item[0] }}/hosts.toml"
    content: "{{ item[1] }}"
    mode: "0640"
  - each: containerd_extras.spec_files | items
    file: "{{ paths.containerd_config_dir }}/{{ item[0] }}"
    content: "{{ item[1] }}"
  - file: "{{ paths.unit_dir }}/containerd.service"
    template: containerd.service.j2

  - service: containerd
    inputs:
      - "{{ paths.bin_dir }}/containerd"
      - "{{ paths.containerd_config_dir }}/config.toml"
      - "{{ paths.unit_dir }}/containerd.service"
      - /etc/bootstrap/proxy.env
    # containerd keeps running when its CRI plugin refuses the configuration.
    check: containerd_ctl plugins ls id==cri | grep -q 'grpc.* ok'

  - each: machine.image_archives
    images: "{{ item.digest }}"
