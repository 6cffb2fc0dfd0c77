when: vars.csi_snapshot_controller_enabled
release_variable: snapshot_controller_version
releases:
  8.6.0:
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/snapshot.storage.k8s.io_volumesnapshotclasses.yaml
      sha256: 75e6565aac2c0f2949ed13ea884bbaa388cb7be576b558b709cf1168e011828d
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/snapshot.storage.k8s.io_volumesnapshotcontents.yaml
      sha256: 895a3c1e73b60f06a0deb566dd123d01bdf1b2efc5d5ff5231ff8bbcf42dafc7
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/snapshot.storage.k8s.io_volumesnapshots.yaml
      sha256: b032116e987fb1d7d93cec7d942833adeb9d95c9bdc7e00c10b280c2fe4a6c33
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/groupsnapshot.storage.k8s.io_volumegroupsnapshotclasses.yaml
      sha256: 0ac1b24c628e73fbe3352c21c7929707453252a64072184727a82d2f3c42fc51
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/groupsnapshot.storage.k8s.io_volumegroupsnapshotcontents.yaml
      sha256: dc148b9798e4aa080ab3e2dc0681e029ef75ca31adfdf96cf0a14ec309ea9c79
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/client/config/crd/groupsnapshot.storage.k8s.io_volumegroupsnapshots.yaml
      sha256: 59abaccbe9e85a611848489da53d855db4ab606894b0c4cab109a574b4a95b10
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/deploy/kubernetes/snapshot-controller/rbac-snapshot-controller.yaml
      sha256: 99c4ac480b6c9563be0d85599e29cc7b68b25a82d250b0e789726727551e8d38
    - url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/78e32cd84e0abec2621924a30e38c755f93e180a/deploy/kubernetes/snapshot-controller/setup-snapshot-controller.yaml
      sha256: 920166ff9001203e9def2504903eb196cd1da55d520f022807cc6ac82ef8eeba
any_release:
  since: 6.3.0
  sources:
    - each: "['volumesnapshotclasses', 'volumesnapshotcontents', 'volumesnapshots']"
      url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/v{{ release }}/client/config/crd/snapshot.storage.k8s.io_{{ item }}.yaml
    - each: "['rbac', 'setup']"
      url: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/v{{ release }}/deploy/kubernetes/snapshot-controller/{{ item }}-snapshot-controller.yaml
# The manifest's own tag is that of the release before.
images:
  "*/snapshot-controller": >-
    {{ vars.snapshot_controller_image_repo | tagged(vars.snapshot_controller_image_tag or 'v' ~ release) }}
objects:
  - when: vars.snapshot_controller_namespace not in ['default', 'kube-system']
    apiVersion: v1
    kind: Namespace
    metadata: {name: "{{ vars.snapshot_controller_namespace }}"}
patches:
  - target: Deployment/snapshot-controller
    merge: {spec: {replicas: "{{ vars.snapshot_controller_replicas }}"}}
  - each: >-
      ['Deployment/snapshot-controller', 'ServiceAccount/snapshot-controller',
      'Role/snapshot-controller-leaderelection', 'RoleBinding/snapshot-controller-leaderelection']
    target: "{{ item }}"
    merge: {metadata: {namespace: &namespace "{{ vars.snapshot_controller_namespace }}"}}
  - each: "['ClusterRoleBinding/snapshot-controller-role', 'RoleBinding/snapshot-controller-leaderelection']"
    target: "{{ item }}"
    merge: {subjects: [{name: snapshot-controller, namespace: *namespace}]}
