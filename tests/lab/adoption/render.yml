# Renders kubespray's own templates of calico and CoreDNS, with its defaults, into `out`.
- hosts: cp1
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  vars_files:
    - "{{ kubespray }}/roles/kubespray_defaults/defaults/main/main.yml"
    - "{{ kubespray }}/roles/kubespray_defaults/defaults/main/download.yml"
    - "{{ kubespray }}/roles/kubespray_defaults/vars/main/main.yml"
    - "{{ kubespray }}/roles/network_plugin/calico_defaults/defaults/main.yml"
    - "{{ kubespray }}/roles/kubernetes-apps/policy_controller/calico/defaults/main.yml"
    - "{{ kubespray }}/roles/kubernetes-apps/ansible/defaults/main.yml"
  tasks:
    - ansible.builtin.template:
        src: "{{ kubespray }}/roles/{{ item.0.role }}/templates/{{ item.1 }}.yml.j2"
        dest: "{{ out }}/{{ item.1 }}.yml"
        mode: "0644"
      loop: "{{ sets | subelements('names') }}"
      vars:
        sets:
          - role: network_plugin/calico
            names: [calico-config, calico-node, calico-node-sa, calico-cr, calico-crb, calico-ipamconfig, kubernetes-services-endpoint]
          - role: kubernetes-apps/policy_controller/calico
            names: [calico-kube-controllers, calico-kube-sa, calico-kube-cr, calico-kube-crb]
          - role: kubernetes-apps/ansible
            names: [coredns-config, coredns-deployment]
