# A manifest, with the patches that variables make to it.
when: vars.notes_enabled
vars:
  notes_enabled: false
  notes_text: Nothing yet
  busybox_image: docker.io/library/busybox:1.37
namespace: notes
sources:
  - file: manifests/notes.yaml
images:
  busybox: "{{ vars.busybox_image }}"
patches:
  - target: ConfigMap/notes
    merge: {data: {index.html: "{{ vars.notes_text }}"}}
