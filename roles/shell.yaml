# Conveniences for people who log in.
when: node.roles.control_plane or node.roles.etcd
resources:
  - when: node.roles.etcd
    file: "{{ paths.bin_dir }}/etcdctl.sh"
    template: etcdctl.sh.j2
    mode: "0755"
  - when: node.roles.control_plane
    file: /etc/bash_completion.d/kubectl.sh
    template: kubectl-completion.sh.j2

  - when: node.roles.control_plane and machine.accounts.admin
    directory: "{{ machine.accounts.admin.home }}/.kube"
    mode: "0700"
    owner: "{{ machine.accounts.admin.user }}"
  - when: node.roles.control_plane and machine.accounts.admin
    give: "{{ machine.accounts.admin.home }}/.kube/config"
    to: "{{ machine.accounts.admin.user }}"
