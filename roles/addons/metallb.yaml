when: vars.metallb_enabled
namespace: metallb-system
release_variable: metallb_version
releases:
  0.16.1:
    - url: https://raw.githubusercontent.com/metallb/metallb/791dfcc63ced7a6b3e869131eae75e645150fff0/config/manifests/metallb-native.yaml
      sha256: bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b
any_release:
  since: 0.13.9
  sources:
    - url: https://raw.githubusercontent.com/metallb/metallb/v{{ release }}/config/manifests/metallb-native.yaml
images:
  quay.io/metallb/controller: "{{ vars.metallb_controller_image_repo | tagged(vars.metallb_image_tag) }}"
  quay.io/metallb/speaker: "{{ vars.metallb_speaker_image_repo | tagged(vars.metallb_image_tag) if vars.metallb_speaker_enabled else none }}"
objects:
  - each: vars.metallb_config.address_pools | default({}) | items
    apiVersion: metallb.io/v1beta1
    kind: IPAddressPool
    metadata: {name: "{{ item[0] }}"}
    spec:
      addresses: "{{ item[1].ip_range }}"
      autoAssign: "{{ item[1].auto_assign | default(true) }}"
      avoidBuggyIPs: "{{ item[1].avoid_buggy_ips | default(false) }}"
  - each: vars.metallb_config.layer2 | default([])
    apiVersion: metallb.io/v1beta1
    kind: L2Advertisement
    metadata: {name: "{{ item }}"}
    spec: {ipAddressPools: ["{{ item }}"]}
  - each: vars.metallb_peers | items
    apiVersion: metallb.io/v1beta2
    kind: BGPPeer
    metadata: {name: "{{ item[0] }}"}
    spec:
      peerAddress: "{{ item[1].peer_address }}"
      peerASN: "{{ item[1].peer_asn }}"
      myASN: "{{ item[1].my_asn }}"
      peerPort: "{{ item[1].peer_port | default(none) }}"
      holdTime: "{{ item[1].hold_time | default(none) }}"
      keepaliveTime: "{{ item[1].keepalive_time | default(none) }}"
      sourceAddress: "{{ item[1].source_address | default(none) }}"
      routerID: "{{ item[1].router_id | default(none) }}"
      password: "{{ item[1].password | default(none) }}"
      ebgpMultiHop: "{{ item[1].multihop | default(none) }}"
  - each: vars.metallb_peers | items
    apiVersion: metallb.io/v1beta1
    kind: BGPAdvertisement
    metadata: {name: "{{ item[0] }}"}
    spec:
      peers: ["{{ item[0] }}"]
      ipAddressPools: "{{ item[1].address_pool }}"
      communities: "{{ item[1].communities or none }}"
      aggregationLength: "{{ item[1].aggregation_length | default(none) }}"
      localPref: "{{ item[1].localpref | default(none) }}"
patches:
  - each: "[['Deployment', 'controller'], ['DaemonSet', 'speaker']]"
    target: "{{ item[0] }}/{{ item[1] }}"
    container: "{{ item[1] }}"
    flags:
      log-level: "{{ vars.metallb_log_level }}"
      lb-class: "{{ vars.metallb_loadbalancer_class }}"
  - each: "[['Deployment', 'controller'], ['DaemonSet', 'speaker']]"
    when: item[1] in vars.metallb_config
    target: "{{ item[0] }}/{{ item[1] }}"
    pod: true
    merge: {nodeSelector: "{{ vars.metallb_config[item[1]].nodeselector | default({}) }}"}
    append: {tolerations: "{{ vars.metallb_config[item[1]].tolerations | default([]) }}"}
  - when: not vars.metallb_speaker_enabled
    target: DaemonSet/speaker
    remove: true
