//! Our speed beside that of OpenSSH's client, on the same server. See `docs/ssh.md`.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::operator::{DEADLINE, connect, eventually, stdout};

const COMMANDS: usize = 200;
const UPLOAD: u64 = 2 << 30;

async fn seconds(work: impl Future<Output = ()>) -> f64 {
    let started = Instant::now();
    work.await;
    started.elapsed().as_secs_f64()
}

fn report(what: &str, ours: f64, theirs: f64) {
    println!("{what}: {ours:.2} s, OpenSSH {theirs:.2} s, ratio {:.2}", ours / theirs);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn beside_openssh() {
    let sshd = sshd!();
    let connection = connect(&sshd, "root").await;
    let ssh = |arguments: &[&str]| {
        let options = "-q -F none -i client -S control -c aes128-gcm@openssh.com -o IdentityAgent=none \
                       -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null root@127.0.0.1 -p";
        let mut command = Command::new("ssh");
        command.args(options.split(' ')).arg(sshd.port.to_string()).args(arguments);
        command.current_dir(sshd.dir()).stdin(Stdio::null());
        command
    };
    let mut master = ssh(&["-MN"]).spawn().unwrap();
    eventually(async || sshd.path("control").exists()).await;

    let ours = seconds(async {
        for _ in 0..COMMANDS {
            assert_eq!(stdout(&connection, "echo x").await, "x\n");
        }
    });
    let theirs = seconds(async {
        for _ in 0..COMMANDS {
            assert_eq!(ssh(&["echo x"]).output().unwrap().stdout, b"x\n");
        }
    });
    report(&format!("{COMMANDS} commands"), ours.await, theirs.await);

    let (path, count) = (sshd.path("sparse"), format!("{UPLOAD}\n").into_bytes());
    File::create(&path).unwrap().set_len(UPLOAD).unwrap();
    let ours = seconds(async {
        let file = tokio::fs::File::open(&path).await.unwrap();
        assert_eq!(connection.run_with_input("wc -c", file, DEADLINE).await.unwrap().stdout, count);
    });
    let theirs = seconds(async {
        assert_eq!(
            ssh(&["wc -c"]).stdin(File::open(&path).unwrap()).output().unwrap().stdout,
            count
        );
    });
    report("upload of 2 GiB", ours.await, theirs.await);

    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    println!("{}", status.lines().find(|line| line.starts_with("VmHWM")).unwrap());
    master.kill().unwrap();
    master.wait().unwrap();
}
