use std::fs;
use std::io::Write;
use std::process::Command;

use tempfile::TempDir;

use super::*;

const CONFIG: &str = "\u{feff}# As people write it\r
Host web? !web9 # not the old one
\tHostName=%h.example.test
  Port = \"2200\"
  Include HOME/.ssh/extra
  IdentityFile /keys/web
Host db
  HostName 192.0.2.7
  LocalCommand echo it's ignored
Match host 192.0.2.* !user admin
  Port 2207
Match originalhost cache,queue exec \"test %n = queue\"
  User queue
Host *
  User everybody
  Port 2299
  IdentityFile \"/keys/with space\"
";

fn home_with(config: &str) -> (TempDir, Result<Resolver, Error>) {
    let home = tempfile::tempdir().unwrap();
    let dir = home.path().join(".ssh");
    fs::create_dir(&dir).unwrap();
    fs::write(dir.join("config"), config.replace("HOME", home.path().to_str().unwrap())).unwrap();
    fs::write(dir.join("extra"), "Host web2\n User second\nHost nothing\n").unwrap();
    let environment = Environment {
        home: Some(home.path().to_owned()),
        system_folder: home.path().join("etc"),
        agent_socket: None,
        local_user: "me".into(),
        terminal: Arc::new(console::Term::stderr()),
    };
    (home, Resolver::new(Options::default(), environment))
}

fn target(host: &str, arguments: &str) -> Target {
    let arguments = Arguments::parse(arguments).unwrap();
    Target { name: "node".into(), host: host.into(), arguments, ..Target::default() }
}

#[test]
fn agrees_with_openssh() {
    let (home, resolver) = home_with(CONFIG);
    let resolver = resolver.unwrap();
    // OpenSSH itself chokes on a byte-order mark, and on the stray quote.
    let clean = home.path().join("clean");
    let text = fs::read_to_string(home.path().join(".ssh/config")).unwrap();
    fs::write(&clean, text.replace(['\u{feff}', '\''], "")).unwrap();
    for host in ["web1", "web2", "web9", "db", "cache", "queue"] {
        for arguments in ["", "-l admin", "-o Port=1 -o Port=2 -o IdentityFile=/keys/first"] {
            let mut ssh = Command::new("ssh");
            ssh.arg("-GF").arg(&clean).args(arguments.split_whitespace()).arg(host);
            let Ok(output) = ssh.output() else {
                assert!(std::env::var("CI").as_deref() != Ok("true"), "ssh is missing");
                return writeln!(std::io::stderr(), "SKIPPED agrees_with_openssh: needs ssh")
                    .unwrap();
            };
            let printed = String::from_utf8(output.stdout).unwrap();
            let values = |key| printed.lines().filter_map(move |line| line.strip_prefix(key));
            let theirs =
                ["hostname ", "port ", "user ", "identityfile "].into_iter().flat_map(values);

            let Endpoint { host, port, credentials, .. } =
                resolver.resolve(&target(host, arguments)).unwrap();
            let keys = credentials.key_files.iter().map(|path| path.display().to_string());
            let ours: Vec<_> =
                [host, port.to_string(), credentials.user].into_iter().chain(keys).collect();
            assert_eq!(ours, theirs.collect::<Vec<_>>(), "{arguments}");
        }
    }
}

#[test]
fn the_inventory_beats_the_arguments_which_beat_the_config() {
    let (_home, resolver) = home_with("Host a\nProxyJump configured\nUser third\nPort 3\n");
    let resolver = resolver.unwrap();
    let identity = |target: &Target| resolver.resolve(target).unwrap().identity().trim().to_owned();
    assert_eq!(identity(&target("a", "")), "third@a:3 me@configured:22");
    assert_eq!(identity(&target("a", "-F none")), "me@a:22");
    let bastion = Some(Box::new(target("bastion", "")));
    let full = Target { user: Some("first".into()), bastion, ..target("a", "-l second -p 2") };
    assert_eq!(identity(&full), "first@a:2 me@bastion:22");
    let arguments = Arguments::parse("-J outer,u@inner:7").unwrap();
    assert_eq!(identity(&Target { arguments, ..full }), "first@a:3 u@inner:7 me@outer:22");
}

#[test]
fn tokens_are_expanded() {
    let (home, resolver) = home_with("HostName real\nIdentityFile ~/%n-%h-%p-%r-%u-%%\n");
    let endpoint = resolver.unwrap().resolve(&target("alias", "-l you")).unwrap();
    assert_eq!(endpoint.credentials.key_files, [home.path().join("alias-real-22-you-me-%")]);
}

#[test]
fn mistakes_are_named() {
    for (config, host, words) in [
        ("Host a\n\nPort many\n", "a", ".ssh/config:3: Port: `many` is not a port"),
        ("Include config\n", "a", "config:1: Include directives form a loop"),
        ("ProxyJump gate\n", "a", "give gate `ProxyJump none`"),
        ("IdentityFile %z\n", "a", "unknown token"),
        ("ProxyCommand nc %h %p\n", "a;b", "`a;b` is not safe"),
    ] {
        let (_home, resolver) = home_with(config);
        let error = resolver.and_then(|resolver| resolver.resolve(&target(host, ""))).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
