when: network.plugin == 'custom_cni'
after: []
namespace: "{{ vars.custom_cni_chart_namespace }}"
chart_name: "{{ vars.custom_cni_chart_release_name }}"
sources:
  - each: vars.custom_cni_manifests
    file: "{{ item }}"
values:
  - "{{ vars.custom_cni_chart_values }}"
