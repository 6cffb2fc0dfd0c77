# Outbound access: the HTTP proxy and extra CAs. Runs before packages are installed.
resources:
  - when: machine.system.proxy
    file: /etc/bootstrap/proxy.env
    template: proxy.env.j2
    mode: "0600"

  # If the update command is missing, installing ca-certificates runs it.
  - when: machine.system.extra_cas
    file: "{{ machine.system.os.ca_dir }}/bootstrap.crt"
    content: "{{ machine.system.extra_cas.pem }}"
    keep: true
    activate: >-
      touch "$state_dir/extra-cas" &&
      if command -v {{ machine.system.os.ca_update | split | first }}; then {{ machine.system.os.ca_update }}; fi
  - when: machine.system.extra_cas
    package: ca-certificates
  - when: machine.system.stale_cas
    command: stop trusting the extra CAs
    unless: "false"
    run: >-
      rm -f {{ machine.system.os.ca_dir }}/bootstrap.crt && {{ machine.system.os.ca_update }} &&
      rm "$state_dir/extra-cas"
