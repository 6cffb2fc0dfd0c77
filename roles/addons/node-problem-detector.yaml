when: vars.node_problem_detector_enabled
tolerates_gates: true
release_variable: node_problem_detector_version
releases:
  1.35.3:
    - url: https://raw.githubusercontent.com/kubernetes/node-problem-detector/e2b57e2f42052e4cf62cd2be1eb882f6a71a7804/deployment/rbac.yaml
      sha256: 9f94a12eea02f538cacba39246237cee9e3615b8895a5505e9deba5b8cb61748
    - url: https://raw.githubusercontent.com/kubernetes/node-problem-detector/e2b57e2f42052e4cf62cd2be1eb882f6a71a7804/deployment/node-problem-detector-config.yaml
      sha256: 055ff19c3e90735e05a73500ab5913c0b0010a5378b830442802b218dd3bca4f
    - url: https://raw.githubusercontent.com/kubernetes/node-problem-detector/e2b57e2f42052e4cf62cd2be1eb882f6a71a7804/deployment/node-problem-detector.yaml
      sha256: b582a748779ba5bd4e026389bb1b289819071057e22470fb3efddf8898655657
# The manifest's own tag is that of a much older release.
images:
  registry.k8s.io/node-problem-detector/node-problem-detector: >-
    {{ vars.node_problem_detector_image_repo }}:v{{ release }}
