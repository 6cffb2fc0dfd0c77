when: network.plugin == 'custom_cni'
after: []
namespace: "{{ vars.custom_cni_chart_namespace }}"
chart_name: "{{ vars.custom_cni_chart_release_name }}"
sources:
  - each: vars.custom_cni_manifests
    file: "{{ item }}"
  - when: vars.custom_cni_chart_ref
    repository: "{{ vars.custom_cni_chart_repository_url }}"
    chart: "{{ vars.custom_cni_chart_ref | split('/') | last }}"
    version: "{{ vars.custom_cni_chart_version }}"
    username: "{{ vars.custom_cni_chart_repository_username }}"
    password: "{{ vars.custom_cni_chart_repository_password }}"
values:
  - "{{ vars.custom_cni_chart_values }}"
