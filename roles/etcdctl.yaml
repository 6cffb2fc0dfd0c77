# The tools with which a stacked member is checked and repaired.
when: node.roles.etcd and cluster.etcd.stacked
resources:
  - artifact: etcd
    into: "{{ paths.bin_dir }}"
    only: [etcdctl, etcdutl]
