//! The unit through which a node passes files on, under a real systemd.

use crate::harness::Lab;

const LIBRARY: &str = include_str!("../../../src/remote/scripts/operations/relay.sh");

/// It is stopped many times, because cleaning up can race with the signal that stops it.
pub fn cleans_up(lab: &mut Lab) {
    let script = r#"
        mkdir -p /run/bootstrap; echo "run $$" >/run/bootstrap/holder
        serve() {
          open_relay 127.0.0.1:10240
          head -c 8M /dev/zero >"$spool/aa"
          timeout 10 sh -c 'until ss -Hltn "sport = :10240" | grep -q .; do sleep 0.02; done'
        }
        for _ in $(seq 150); do serve; close_relay; test ! -e /var/cache/bootstrap; done
        serve; rm -r /run/bootstrap"#;
    lab.on("cp1", &format!("{LIBRARY}{script}"));
    // The run has lost its lock.
    lab.await_on("cp1", "test ! -e /var/cache/bootstrap; ! ss -Hltn 'sport = :10240' | grep .");
}
