# Upstream publishes no manifest, so these objects are bootstrap's, under kubespray's names.
when: vars.registry_enabled
after: [coredns, priority-class, local-path-provisioner, local-volume-provisioner]
namespace: "{{ vars.registry_namespace }}"
release_variable: registry_version
releases: {2.8.1: []}
replaces: [ReplicaSet/registry]
objects:
  - when: vars.registry_namespace not in ['default', 'kube-system']
    apiVersion: v1
    kind: Namespace
    metadata: {name: "{{ vars.registry_namespace }}"}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: registry-config}
    data:
      config.yml: "{{ (vars.registry_config or dict(version='0.1')) | tojson }}"
  - when: vars.registry_htpasswd
    apiVersion: v1
    kind: Secret
    metadata: {name: registry-secret}
    data: {htpasswd: "{{ vars.registry_htpasswd | base64 }}"}
  - when: vars.registry_storage_class
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: registry-pvc}
    spec:
      storageClassName: "{{ vars.registry_storage_class }}"
      accessModes: ["{{ vars.registry_storage_access_mode }}"]
      resources: {requests: {storage: "{{ vars.registry_disk_size }}"}}
  - apiVersion: v1
    kind: Service
    metadata:
      name: registry
      labels: &labels {k8s-app: registry}
      annotations: "{{ vars.registry_service_annotations or none }}"
    spec:
      selector: *labels
      type: "{{ vars.registry_service_type }}"
      clusterIP: "{{ vars.registry_service_cluster_ip }}"
      loadBalancerIP: "{{ vars.registry_service_loadbalancer_ip }}"
      ports:
        - name: registry
          port: &port "{{ vars.registry_port }}"
          nodePort: "{{ vars.registry_service_nodeport }}"
  - when: vars.registry_ingress_host
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: registry, annotations: "{{ vars.registry_ingress_annotations or none }}"}
    spec:
      tls: >-
        {{ vars.registry_ingress_tls_secret
        and [dict(hosts=[vars.registry_ingress_host], secretName=vars.registry_ingress_tls_secret)] }}
      rules:
        - host: "{{ vars.registry_ingress_host }}"
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: registry, port: {number: *port}}}}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: registry, labels: *labels}
    spec:
      replicas: >-
        {{ vars.registry_replica_count
        if vars.registry_storage_class and vars.registry_storage_access_mode == 'ReadWriteMany' else 1 }}
      # Two pods on different nodes cannot share a ReadWriteOnce volume.
      strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
      # With the Service's label alone, it would take over the ReplicaSet that kubespray runs.
      selector: {matchLabels: &own {k8s-app: registry, app.kubernetes.io/managed-by: bootstrap}}
      template:
        metadata: {labels: *own}
        spec:
          priorityClassName: k8s-cluster-critical
          automountServiceAccountToken: false
          # The registry reads every REGISTRY_* variable, which its Service would add to.
          enableServiceLinks: false
          nodeSelector: {kubernetes.io/os: linux}
          securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: registry
              image: "{{ vars.registry_image_repo | tagged(vars.registry_image_tag or release) }}"
              command: [/bin/registry, serve, /etc/registry/config.yml]
              env:
                - {name: REGISTRY_HTTP_ADDR, value: ":{{ vars.registry_port }}"}
                - {name: REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY, value: /var/lib/registry}
              ports: [{name: registry, containerPort: *port}]
              readinessProbe: &probe
                httpGet: {path: /, port: *port, scheme: "{{ 'HTTPS' if vars.registry_tls_secret else 'HTTP' }}"}
              livenessProbe: *probe
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: config, mountPath: /etc/registry}
                - {name: images, mountPath: /var/lib/registry}
          volumes:
            - {name: config, configMap: {name: registry-config}}
            - name: images
              persistentVolumeClaim: "{{ vars.registry_storage_class and dict(claimName='registry-pvc') }}"
              emptyDir: "{{ none if vars.registry_storage_class else {} }}"
patches:
  - when: vars.registry_htpasswd
    target: Deployment/registry
    pod: true
    merge:
      volumes: [{name: users, secret: {secretName: registry-secret}}]
      containers:
        - name: registry
          volumeMounts: [{name: users, mountPath: /auth, readOnly: true}]
          env:
            - {name: REGISTRY_AUTH, value: htpasswd}
            - {name: REGISTRY_AUTH_HTPASSWD_PATH, value: /auth/htpasswd}
            - {name: REGISTRY_AUTH_HTPASSWD_REALM, value: registry}
  - when: vars.registry_tls_secret
    target: Deployment/registry
    pod: true
    merge:
      volumes: [{name: tls, secret: {secretName: "{{ vars.registry_tls_secret }}"}}]
      containers:
        - name: registry
          volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
          env:
            - {name: REGISTRY_HTTP_TLS_CERTIFICATE, value: /tls/tls.crt}
            - {name: REGISTRY_HTTP_TLS_KEY, value: /tls/tls.key}
