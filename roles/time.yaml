# chrony and the time zone. Both stay as they are when the inventory stops asking for them.
when: machine.system.time_sync or machine.system.timezone
resources:
  - when: machine.system.timezone
    package: tzdata
  - when: machine.system.timezone
    command: set the time zone to {{ machine.system.timezone }}
    unless: test "$(timedatectl show --value --property Timezone)" = {{ machine.system.timezone | sh }}
    run: timedatectl set-timezone {{ machine.system.timezone | sh }}

  - when: machine.system.time_sync
    package: chrony
  - when: machine.system.time_sync and machine.system.time_sync.servers is not none
    file: "{{ machine.system.os.time_config }}"
    template: chrony.conf.j2
    keep: true
    activate: restart_service {{ machine.system.os.time_service }}
  - when: machine.system.time_sync
    command: run chrony
    unless: unit_is_on {{ machine.system.os.time_service }}
    run: retire_service systemd-timesyncd && systemctl enable --now {{ machine.system.os.time_service }}
  - when: machine.system.time_sync and machine.system.time_sync.wait
    command: set the clock
    unless: chronyc waitsync 1 1
    run: >-
      chronyc makestep 1 1 && chronyc burst 4/4 && chronyc waitsync 30 1 0 2 ||
      fail "chrony has not set the clock within a minute. Its sources: $(chronyc -n sources)"
