# kube-vip as a static pod, for the control-plane VIP or for LoadBalancer Services.
when: machine.kube_vip
after: [containerd]
rollout: load_balancer
resources:
  - pod: kube-vip
    content: "{{ documents.kube_vip }}"
