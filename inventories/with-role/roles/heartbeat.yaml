# Writes a line to the journal every minute, on every worker.
when: "'kube_node' in groups"
before: [kubelet]
vars:
  heartbeat_message: alive
resources:
  - user: heartbeat
  - file: /etc/heartbeat.env
    content: "MESSAGE={{ vars.heartbeat_message | env_value }}\n"
    owner: heartbeat
    mode: "0400"
  - file: /etc/systemd/system/heartbeat.service
    template: heartbeat.service.j2
  - service: heartbeat
    inputs: [/etc/heartbeat.env, /etc/systemd/system/heartbeat.service]
