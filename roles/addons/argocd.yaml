when: vars.argocd_enabled
namespace: "{{ vars.argocd_namespace }}"
release_variable: argocd_version
releases:
  2.14.21:
    - url: https://raw.githubusercontent.com/argoproj/argo-cd/206a6eeca509bbf7f239301f3d3fa498c23251a4/manifests/install.yaml
      sha256: ee39d40847bbb36154ebcdf2f5c93e0a9001ab60131afb60dbe42981a069699e
  3.5.1:
    - url: https://raw.githubusercontent.com/argoproj/argo-cd/109ca7ca71139e514114499d294a492e7910a965/manifests/install.yaml
      sha256: 795a3a972224da6a7f9d32c3e946445f062b60fb46028476715affeb688236e3
any_release:
  since: 2.11.0
  sources:
    - url: https://raw.githubusercontent.com/argoproj/argo-cd/v{{ release }}/manifests/install.yaml
images:
  quay.io/argoproj/argocd: "{{ vars.argocd_image_repo }}"
  ghcr.io/dexidp/dex: "{{ vars.argocd_dex_image_repo }}"
  "*/redis": "{{ vars.argocd_redis_image_repo }}"
objects:
  - when: vars.argocd_namespace not in ['default', 'kube-system']
    apiVersion: v1
    kind: Namespace
    metadata: {name: "{{ vars.argocd_namespace }}"}
patches:
  - each: "['application-controller', 'applicationset-controller', 'server']"
    target: ClusterRoleBinding/argocd-{{ item }}
    json: [{op: replace, path: /subjects/0/namespace, value: "{{ vars.argocd_namespace }}"}]
