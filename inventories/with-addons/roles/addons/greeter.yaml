# A chart, with its values. One from elsewhere is a `url` with its `sha256`.
when: vars.greeter_enabled
after: [notes]
vars:
  greeter_enabled: false
  greeter_text: Hello
  greeter_key: ""
  busybox_image: docker.io/library/busybox:1.37
namespace: greeter
sources:
  - file: charts/greeter
values:
  - text: "{{ vars.greeter_text }}"
    key: "{{ vars.greeter_key }}"
    image: "{{ vars.busybox_image }}"
objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: greeter}}
