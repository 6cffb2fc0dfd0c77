//! What a script can count on.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bootstrap::remote::ssh::Error;
use futures::future::join_all;
use tokio::io::AsyncReadExt;

use crate::operator::{DEADLINE, Operator, connect, eventually, stdout, with_arguments};
use crate::relay::{Fault, Relay};
use crate::sshd::skip;

#[tokio::test]
async fn runs_as_root_in_a_fixed_environment() {
    let sshd = sshd!();
    for user in ["root", "easy"] {
        let connection = connect(&sshd, user).await;
        let script = r#"id -u; pwd; umask; readlink /proc/self/fd/0; echo "$LC_ALL $PATH ${script-}"
                        printf 'no newline' >&2; exit 7"#;
        let output = connection.run(script, DEADLINE).await.unwrap();
        let expected = "0\n/\n0022\n/dev/null\n\
                        C /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \n";
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
        assert_eq!((output.status, output.stderr.as_str()), (7, "no newline"));
        assert_eq!(stdout(&connection, "").await, "");
        assert_eq!(connection.run("exit 124", DEADLINE).await.unwrap().status, 124);
        assert_eq!(connection.run("echo 'unclosed", DEADLINE).await.unwrap().status, 2);
        assert!(matches!(connection.run("echo \0", DEADLINE).await, Err(Error::Input { .. })));
    }
}

#[tokio::test]
async fn a_long_script_arrives_whole_and_on_no_command_line() {
    let sshd = sshd!();
    let connection = connect(&sshd, "easy").await;
    let text = "é 'quoted' $HOME \\ `x`\n".repeat(150_000);
    assert!(stdout(&connection, &format!("cat <<'END'\n{text}END")).await == text);
    let seen = stdout(&connection, ": hunter2; cat /proc/[0-9]*/cmdline; env").await;
    assert!(seen.contains("timeout") && !seen.contains("hunter2"));
}

#[tokio::test]
async fn binary_input_streams_through_and_back() {
    let sshd = sshd!("RekeyLimit 4M");
    let connection = connect(&sshd, "easy").await;
    let data: Vec<u8> =
        (0..9_000_001u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    assert!(connection.run_with_input("cat", &data[..], DEADLINE).await.unwrap().stdout == data);
    let endless = tokio::io::repeat(0);
    assert_eq!(connection.run_with_input("exit 3", endless, DEADLINE).await.unwrap().status, 3);
    let unreadable = tokio::fs::File::open(sshd.dir()).await.unwrap();
    let result = connection.run_with_input("cat", (&data[..9]).chain(unreadable), DEADLINE).await;
    assert!(matches!(result, Err(Error::Input { .. })));
}

#[tokio::test]
async fn banners_profiles_and_odd_shells_do_no_harm() {
    let sshd = sshd!("Banner @/sudoers");
    let noise = "printf noise; sh -c 'printf noise >&2'\n";
    let profiles = [".bashrc", ".zshenv", ".tcshrc", ".config/fish/config.fish"];
    for (shell, profile) in ["bash", "zsh", "tcsh", "fish"].into_iter().zip(profiles) {
        if !Path::new("/usr/bin").join(shell).exists() {
            skip(&format!("needs {shell}"));
            continue;
        }
        let profile = sshd.path(shell).join(profile);
        fs::create_dir_all(profile.parent().unwrap()).unwrap();
        let ran = sshd.path(shell).join("ran");
        fs::write(profile, format!("{noise}touch {}\n", ran.display())).unwrap();
        let connection = connect(&sshd, shell).await;
        let output = connection.run("echo 'out!'; echo err >&2", DEADLINE).await.unwrap();
        assert_eq!((&output.stdout[..], &output.stderr[..]), (&b"out!\n"[..], "err\n"), "{shell}");
        assert!(ran.exists(), "{shell} read no profile");
    }
}

#[tokio::test]
async fn a_deadline_ends_the_script_and_its_children() {
    let sshd = sshd!();
    let connection = connect(&sshd, "easy").await;
    let script = "(trap '' TERM; exec sleep 987) & echo stuck here >&2; sleep 987";
    let error = connection.run(script, Duration::from_secs(2)).await.unwrap_err();
    assert!(
        matches!(error, Error::Deadline { .. }) && error.to_string().contains("stuck here"),
        "{error}"
    );
    assert!(!stdout(&connection, "cat /proc/[0-9]*/comm").await.contains("sleep"));
}

#[tokio::test]
async fn a_daemon_that_keeps_the_output_open_delays_nothing() {
    let sshd = sshd!();
    let connection = connect(&sshd, "easy").await;
    let pid = stdout(&connection, "sleep 987 & echo $!").await;
    stdout(&connection, &format!("kill {pid}")).await;
}

#[tokio::test]
async fn commands_queue_for_the_sessions_that_sshd_allows() {
    for limit in [1, 3, 10] {
        let sshd = sshd!(format!("MaxSessions {limit}"));
        let connection = &connect(&sshd, "root").await;
        join_all((0..30).map(|n| async move {
            assert_eq!(stdout(connection, &format!("printf {n}")).await, n.to_string());
        }))
        .await;
        assert_eq!(sshd.logged("Accepted publickey"), 1);
    }
}

#[tokio::test]
async fn a_cut_off_script_runs_to_its_end_once_and_the_next_reconnects() {
    let sshd = sshd!();
    let relay = Relay::to(&sshd).await;
    let connection = Operator::trusting().connect(&relay.target).await.unwrap();
    let script = format!(
        "set -e; cd {}; echo started >>trace; until [ -e go ]; do sleep 0.05; done
         seq 500000; seq 500000 >&2; echo ended >>trace",
        sshd.dir().display()
    );
    let cut = async {
        eventually(async || sshd.path("trace").exists()).await;
        relay.cause(Fault::Blip);
    };
    let (result, ()) = tokio::join!(connection.run(&script, DEADLINE), cut);
    assert!(matches!(result, Err(Error::ConnectionLost { .. })), "{result:?}");
    stdout(&connection, &format!("touch {}", sshd.path("go").display())).await;
    eventually(async || sshd.read("trace").contains("ended")).await;
    assert_eq!(sshd.read("trace"), "started\nended\n");
}

#[tokio::test]
async fn keepalives_notice_a_silent_connection() {
    let sshd = sshd!();
    let relay = Relay::to(&sshd).await;
    let target = with_arguments(relay.target.clone(), "-o ServerAliveInterval=1");
    let connection = Operator::trusting().connect(&target).await.unwrap();
    assert_eq!(stdout(&connection, "sleep 6; echo idle is not dead").await, "idle is not dead\n");
    relay.cause(Fault::Silence);
    assert_eq!(stdout(&connection, "echo back").await, "back\n");
    assert_eq!(sshd.logged("Accepted publickey"), 2);
}
