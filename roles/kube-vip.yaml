# kube-vip, which holds the API's address or those of Services from a static pod.
when: machine.kube_vip
after: [containerd]
rollout: load_balancer
resources:
  - pod: kube-vip
    content: "{{ documents.kube_vip }}"
