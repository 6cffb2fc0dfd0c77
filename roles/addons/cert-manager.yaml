when: vars.cert_manager_enabled
release_variable: cert_manager_version
releases:
  1.21.2:
    - url: https://github.com/cert-manager/cert-manager/releases/download/v1.21.2/cert-manager.yaml
      sha256: e03b668ec8675214af6b0a671699d088f2601fa3878e0dbe1b41d3feafd1879f
any_release:
  since: 1.12.0
  sources:
    - url: https://github.com/cert-manager/cert-manager/releases/download/v{{ release }}/cert-manager.yaml
images:
  quay.io/jetstack/cert-manager-controller: "{{ vars.cert_manager_controller_image_repo | tagged(vars.cert_manager_controller_image_tag) }}"
  quay.io/jetstack/cert-manager-cainjector: "{{ vars.cert_manager_cainjector_image_repo | tagged(vars.cert_manager_cainjector_image_tag) }}"
  quay.io/jetstack/cert-manager-webhook: "{{ vars.cert_manager_webhook_image_repo | tagged(vars.cert_manager_webhook_image_tag) }}"
extra_images: [&solver "{{ vars.cert_manager_acmesolver_image_repo }}:v{{ release }}"]
patches:
  - target: Deployment/cert-manager
    container: cert-manager-controller
    flags: {acme-http01-solver-image: *solver}
    append: {args: "{{ vars.cert_manager_controller_extra_args }}"}
  - each: "['', '-cainjector', '-webhook']"
    target: Deployment/cert-manager{{ item }}
    pod: true
    merge: {nodeSelector: "{{ vars.cert_manager_nodeselector }}", affinity: "{{ vars.cert_manager_affinity or none }}"}
    append: {tolerations: "{{ vars.cert_manager_tolerations }}"}
