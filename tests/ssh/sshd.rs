//! A throwaway node: sshd with its own users, sudoers, `/run` and processes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use bootstrap::remote::ssh::Target;
use tempfile::TempDir;

pub const PASSWORD: &str = "open $esame";
/// `openssl passwd -6 -salt tests PASSWORD`
const PASSWORD_HASH: &str = "$6$tests$23AUlBuLsB6wfI74h8rUMJAmXcxv32Vt2L28.T7AAmubxr8iNnNgJHQMr9kxftWP4qE2Ju.Qgh.5GE6rK7iSO1";

const SUDOERS: &str = "Defaults !fqdn, !lecture, !syslog, env_reset
Defaults:picky requiretty
%free ALL=(ALL) NOPASSWD: ALL
careful ALL=(ALL) ALL
";

/// Name, group and shell. The group `free` needs no password for sudo.
const USERS: [(&str, u32, &str); 9] = [
    ("root", 0, "/bin/sh"),
    ("easy", 2000, "/bin/sh"),
    ("picky", 2000, "/bin/sh"),
    ("careful", 2001, "/bin/sh"),
    ("powerless", 2001, "/bin/sh"),
    ("bash", 2000, "/bin/bash"),
    ("zsh", 2000, "/usr/bin/zsh"),
    ("tcsh", 2000, "/usr/bin/tcsh"),
    ("fish", 2000, "/usr/bin/fish"),
];

const START: &str = r#"set -e
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
for name in passwd shadow group sudoers pam.d; do mount --bind "$PWD/$name" "/etc/$name"; done
exec /usr/sbin/sshd -D -f "$PWD/sshd_config" -E "$PWD/log""#;

pub struct Sshd {
    pub port: u16,
    process: Child,
    dir: TempDir,
}

/// Says that a test cannot run, past the test harness's capture. In CI that is a failure.
pub fn skip(reason: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "cannot run: {reason}");
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// Runs `ssh-keygen` in a directory.
pub fn keygen(dir: &Path, arguments: &str) {
    let arguments = shell_words::split(arguments).unwrap();
    let output = Command::new("ssh-keygen").args(arguments).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Sshd {
    /// `@` in a line stands for the server's directory.
    pub fn start(lines: &[&str]) -> Option<Sshd> {
        let unshare = || {
            let mut command = Command::new("unshare");
            command.args(["--mount", "--pid", "--kill-child", "--mount-proc"]);
            command
        };
        if !["/usr/sbin/sshd", "/usr/bin/sudo"].iter().all(|path| Path::new(path).exists()) {
            skip("needs openssh-server and sudo");
            return None;
        }
        if !unshare().arg("true").output().is_ok_and(|output| output.status.success()) {
            skip("needs root, for mount and PID namespaces");
            return None;
        }
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        write_accounts(root);
        write_keys(root);
        // Somebody else may take the port before sshd does.
        for _ in 0..5 {
            let port = free_port();
            write_config(root, port, lines);
            let mut process =
                unshare().args(["sh", "-c", START]).current_dir(root).spawn().unwrap();
            let started = Instant::now();
            while process.try_wait().unwrap().is_none() {
                if fs::read_to_string(root.join("log")).is_ok_and(|log| log.contains("listening")) {
                    return Some(Sshd { port, process, dir });
                }
                if started.elapsed() > Duration::from_secs(60) {
                    process.kill().unwrap();
                }
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        panic!("sshd does not start: {:?}", fs::read_to_string(root.join("log")));
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// How often the log has these words.
    pub fn logged(&self, words: &str) -> usize {
        self.read("log").matches(words).count()
    }

    pub fn authorize(&self, private_key: &Path) {
        let key = fs::read_to_string(private_key.with_extension("pub")).unwrap();
        fs::write(self.path("authorized"), self.read("authorized") + &key).unwrap();
    }

    /// With a key that the server takes.
    pub fn target(&self, user: &str) -> Target {
        Target {
            name: "node".into(),
            host: "127.0.0.1".into(),
            port: Some(self.port),
            user: Some(user.into()),
            private_key: Some(self.path("client")),
            connect_timeout: Some(Duration::from_secs(60)),
            ..Target::default()
        }
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn write_accounts(root: &Path) {
    fs::set_permissions(root, Permissions::from_mode(0o755)).unwrap();
    let mut passwd = "sshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n".to_owned();
    let mut shadow = String::new();
    for (index, (name, group, shell)) in (0..).zip(USERS) {
        let (uid, home) = (if name == "root" { 0 } else { 3000 + index }, root.join(name));
        fs::create_dir(&home).unwrap();
        std::os::unix::fs::chown(&home, Some(uid), None).unwrap();
        passwd += &format!("{name}:x:{uid}:{group}::{}:{shell}\n", home.display());
        shadow += &format!("{name}:{PASSWORD_HASH}:20000::::::\n");
    }
    let pam = "auth required pam_unix.so nodelay\naccount required pam_permit.so\n\
               session required pam_permit.so\n";
    fs::create_dir(root.join("pam.d")).unwrap();
    let group = "root:x:0:\nfree:x:2000:\nothers:x:2001:\n";
    let files = [("passwd", &*passwd), ("shadow", &shadow), ("group", group), ("sudoers", SUDOERS)];
    for (name, text) in files.into_iter().chain([("pam.d/other", pam)]) {
        fs::write(root.join(name), text).unwrap();
    }
}

fn write_keys(root: &Path) {
    for name in ["host", "client", "authority"] {
        keygen(root, &format!("-t ed25519 -N '' -f {name}"));
    }
    keygen(root, "-t ecdsa -N '' -f host_ecdsa");
    keygen(root, "-s authority -I host -h -n 127.0.0.1 host.pub");
    fs::copy(root.join("client.pub"), root.join("authorized")).unwrap();
}

fn write_config(root: &Path, port: u16, lines: &[&str]) {
    let config = format!(
        "{}\nListenAddress 127.0.0.1:{port}\nHostKey @/host\nHostKey @/host_ecdsa\n\
         HostCertificate @/host-cert.pub\nTrustedUserCAKeys @/authority.pub\n\
         AuthorizedKeysFile @/authorized\nStrictModes no\nPidFile none\nLogLevel VERBOSE\n\
         UsePAM yes\nPermitRootLogin yes\nKbdInteractiveAuthentication no\nAllowTcpForwarding no\n",
        lines.join("\n")
    );
    fs::write(root.join("sshd_config"), config.replace('@', root.to_str().unwrap())).unwrap();
}
