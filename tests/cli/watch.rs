use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::operator::Operator;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        sleep(Duration::from_millis(30));
    }
}

fn get(address: &str, path: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn watch_outlasts_trouble_reports_it_once_and_ends_cleanly() {
    let operator = Operator::new();
    let mut command =
        operator.command("watch --fix -i inventory.yaml --interval 1s --metrics 127.0.0.1:0");
    let [stdout, stderr] = ["out", "err"].map(|name| File::create(operator.path(name)).unwrap());
    let mut watch = Running(command.stdout(stdout).stderr(stderr).spawn().unwrap());
    let read = |name| fs::read_to_string(operator.path(name)).unwrap();
    let address = eventually(|| {
        Some(read("err").split_once("http://")?.1.split_once("/metrics")?.0.to_owned())
    });
    let metrics_with = |line: &str| {
        eventually(|| Some(get(&address, "/metrics")).filter(|text| text.contains(line)))
    };

    let _idle_client = TcpStream::connect(&address).unwrap();
    let metrics = eventually(|| {
        let text = get(&address, "/metrics");
        let looks = text.split_once("looks_total{result=\"failure\"} ")?.1.lines().next()?;
        (looks.parse::<u32>().unwrap() >= 3).then_some(text)
    });
    assert!(metrics.contains("\nbootstrap_unreachable_nodes 1\n"), "{metrics}");
    assert!(!metrics.contains("pending_changes"), "unknown drift must not read as none");
    assert!(get(&address, "/").starts_with("HTTP/1.1 404"));
    assert_eq!(read("out").matches("refused").count(), 1);

    operator.write("inventory.yaml", "all: {hosts: [");
    metrics_with("\nbootstrap_inventory_valid 0\n");
    eventually(|| read("out").contains("inventory.yaml:").then_some(()));
    operator.write("inventory.yaml", &operator.inventory());
    metrics_with("\nbootstrap_inventory_valid 1\n");
    eventually(|| (read("out").matches("refused").count() == 2).then_some(()));

    let kill = format!("kill -TERM {}", watch.0.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(eventually(|| watch.0.try_wait().unwrap()).code(), Some(0));
}

#[test]
fn a_taken_metrics_port_is_an_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("watch -i inventory.yaml --metrics {}", taken.local_addr().unwrap());
    Operator::new().run(&line).expect(1, "cannot serve metrics on");
}
