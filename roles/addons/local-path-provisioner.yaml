when: vars.local_path_provisioner_enabled
release_variable: local_path_provisioner_version
releases:
  0.0.37:
    - url: https://raw.githubusercontent.com/rancher/local-path-provisioner/49b2be8e26d6d34c9afaa21fa33108d2e82f8955/deploy/local-path-storage.yaml
      sha256: 9781b39c24f3f651bd6d6e41b561e04e4904bbdb6d4f8c7a6009df3a702dcd65
any_release:
  since: 0.0.24
  sources:
    - url: https://raw.githubusercontent.com/rancher/local-path-provisioner/v{{ release }}/deploy/local-path-storage.yaml
images:
  "*/rancher/local-path-provisioner": >-
    {{ vars.local_path_provisioner_image_repo | tagged(vars.local_path_provisioner_image_tag or 'v' ~ release) }}
extra_images:
  - &helper "{{ vars.local_path_provisioner_helper_image_repo }}:{{ vars.local_path_provisioner_helper_image_tag }}"
patches:
  - when: vars.local_path_provisioner_resources
    target: Deployment/local-path-provisioner
    container: local-path-provisioner
    merge: {resources: "{{ vars.local_path_provisioner_resources }}"}
  - target: ConfigMap/local-path-config
    document: config.json
    json:
      - {op: replace, path: /nodePathMap/0/paths, value: ["{{ vars.local_path_provisioner_claim_root }}"]}
  - target: ConfigMap/local-path-config
    document: helperPod.yaml
    json:
      - {op: replace, path: /spec/containers/0/image, value: *helper}
  - target: StorageClass/local-path
    merge:
      metadata:
        name: "{{ vars.local_path_provisioner_storage_class }}"
        annotations:
          storageclass.kubernetes.io/is-default-class: >-
            {{ 'true' if vars.local_path_provisioner_is_default_storageclass else 'false' }}
      reclaimPolicy: "{{ vars.local_path_provisioner_reclaim_policy }}"
