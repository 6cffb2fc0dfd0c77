# An etcd member under systemd. The planner decides how it joins, and writes that to
# /etc/etcd-initial.env, which etcd ignores once it has data.
when: node.roles.etcd and not cluster.etcd.stacked
after: [preinstall]
rollout: etcd
resources:
  - artifact: etcd
    into: "{{ paths.bin_dir }}"
    only: [etcd, etcdctl, etcdutl]
  - user: "{{ machine.accounts.etcd }}"
  - directory: "{{ paths.etcd_data_dir }}"
    mode: "0700"
    owner: "{{ machine.accounts.etcd }}"
  - each: "['server', 'peer']"
    give: "{{ paths.etcd_cert_dir }}/{{ item }}.key"
    to: "{{ machine.accounts.etcd }}"
  - file: /etc/etcd.env
    template: etcd.env.j2
    mode: "0600"
  - file: "{{ paths.unit_dir }}/etcd.service"
    template: etcd.service.j2
  - service: etcd
    inputs:
      - "{{ paths.bin_dir }}/etcd"
      - /etc/etcd.env
      - "{{ paths.unit_dir }}/etcd.service"
    check: unit_listens etcd 2380
