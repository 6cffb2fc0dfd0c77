# Pre-pulled images. crictl uses containerd's credentials and proxy; ctr only its mirrors.
when: kubernetes and machine.supply.extra_images
after: [containerd, tools]
resources:
  - each: machine.supply.extra_images
    command: "pull {{ item }}"
    unless: containerd_ctl images ls --quiet | grep -qxF {{ item | sh }}
    run: |
      containerd_ctl images ls --quiet | grep -qxF {{ item | sh }} && exit
      {% if 'crictl' in machine.artifacts %}
      {{ paths.bin_dir | sh }}/crictl pull {{ item | sh }}
      {% else %}
      containerd_ctl images pull --local --snapshotter {{ machine.containerd.snapshotter | sh }} \
        --hosts-dir {{ paths.containerd_config_dir | sh }}/certs.d {{ item | sh }} >/dev/null
      {% endif %}
