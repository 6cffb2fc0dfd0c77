# The CIS benchmark wants the user etcd to own the data directory. A stacked member runs as root, and
# so does not mind. A `directory` would be deleted again with the setting, and the data with it.
when: hardening.etcd_owns_data and node.roles.etcd and cluster.etcd.stacked
after: [cluster]
resources:
  - user: etcd
  - command: give the etcd data directory to the user etcd
    unless: test "$(stat -L -c %U:%G:%a {{ paths.etcd_data_dir | sh }})" = etcd:etcd:700
    run: |
      chown etcd:etcd {{ paths.etcd_data_dir | sh }}
      chmod 700 {{ paths.etcd_data_dir | sh }}
