when: vars.ingress_nginx_enabled
notice: Upstream retired ingress-nginx in March 2026, and it gets no security fixes. Plan a move to the Gateway API.
release_variable: ingress_nginx_version
releases:
  1.15.1:
    - url: https://raw.githubusercontent.com/kubernetes/ingress-nginx/0a5901f3c64f11e92e487799b8da3f00cca37515/deploy/static/provider/baremetal/deploy.yaml
      sha256: 16b9b62df45b8ed8f1ecaed0341d583b3360e4b63c41fe00413f6a1fa2f95bec
any_release:
  since: 1.9.0
  sources:
    - url: https://raw.githubusercontent.com/kubernetes/ingress-nginx/controller-v{{ release }}/deploy/static/provider/baremetal/deploy.yaml
replaces: [Deployment/ingress-nginx/ingress-nginx-controller]
images:
  registry.k8s.io/ingress-nginx/controller: "{{ vars.ingress_nginx_controller_image_repo }}"
  registry.k8s.io/ingress-nginx/kube-webhook-certgen: >-
    {{ vars.ingress_nginx_kube_webhook_certgen_image_repo if vars.ingress_nginx_webhook_enabled else none }}
patches:
  - target: ConfigMap/ingress-nginx-controller
    merge: {data: "{{ vars.ingress_nginx_configmap or none }}"}
  - target: Service/ingress-nginx-controller
    merge:
      metadata: {annotations: "{{ vars.ingress_nginx_service_annotations or none }}"}
      spec: {type: "{{ vars.ingress_nginx_service_type }}"}
  - target: IngressClass/nginx
    merge:
      metadata:
        name: "{{ vars.ingress_nginx_class }}"
        annotations: {ingressclass.kubernetes.io/is-default-class: "{{ 'true' if vars.ingress_nginx_default else 'false' }}"}
  - target: Deployment/ingress-nginx-controller
    container: controller
    flags:
      ingress-class: "{{ vars.ingress_nginx_class }}"
      watch-ingress-without-class: "{{ vars.ingress_nginx_without_class }}"
      publish-status-address: "{{ vars.ingress_publish_status_address }}"
      http-port: "{{ vars.ingress_nginx_insecure_port if vars.ingress_nginx_host_network else none }}"
      https-port: "{{ vars.ingress_nginx_secure_port if vars.ingress_nginx_host_network else none }}"
    append: {args: "{{ vars.ingress_nginx_extra_args }}"}
    merge:
      ports:
        - name: http
          hostPort: "{{ vars.ingress_nginx_insecure_port }}"
        - name: https
          hostPort: "{{ vars.ingress_nginx_secure_port }}"
  - when: vars.ingress_nginx_host_network
    target: Deployment/ingress-nginx-controller
    container: controller
    json:
      - {op: copy, from: /ports/0/hostPort, path: /ports/0/containerPort}
      - {op: copy, from: /ports/1/hostPort, path: /ports/1/containerPort}
  - target: Deployment/ingress-nginx-controller
    pod: true
    merge:
      hostNetwork: "{{ vars.ingress_nginx_host_network or none }}"
      dnsPolicy: "{{ 'ClusterFirstWithHostNet' if vars.ingress_nginx_host_network else 'ClusterFirst' }}"
      nodeSelector: "{{ vars.ingress_nginx_nodeselector }}"
    append: {tolerations: "{{ vars.ingress_nginx_tolerations }}"}
  # Host ports are mapped when a pod starts, so pods from before portmap must be replaced.
  - when: vars.cilium_enable_portmap | default(false)
    target: Deployment/ingress-nginx-controller
    merge: {spec: {template: {metadata: {annotations: {bootstrap/host-ports: portmap}}}}}

  - when: not vars.ingress_nginx_webhook_enabled
    each: >-
      ['ValidatingWebhookConfiguration', 'ServiceAccount', 'Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding']
    target: "{{ item }}/ingress-nginx-admission"
    remove: true
  - when: not vars.ingress_nginx_webhook_enabled
    each: >-
      ['Job/ingress-nginx-admission-create', 'Job/ingress-nginx-admission-patch', 'Service/ingress-nginx-controller-admission']
    target: "{{ item }}"
    remove: true
  - when: not vars.ingress_nginx_webhook_enabled
    target: Deployment/ingress-nginx-controller
    container: controller
    flags: {validating-webhook: null, validating-webhook-certificate: null, validating-webhook-key: null}
    merge: {volumeMounts: null, ports: [{name: webhook, $patch: delete}]}
  - when: not vars.ingress_nginx_webhook_enabled
    target: Deployment/ingress-nginx-controller
    pod: true
    merge: {volumes: null}

  # A DaemonSet, as in kubespray, so that every worker serves the ports.
  - target: Deployment/ingress-nginx-controller
    merge: {kind: DaemonSet, spec: {strategy: null}}
