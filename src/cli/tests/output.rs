use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::time::Duration;

use crate::cli::output::{Page, Tone, words, write_private};

#[test]
fn node_lists_become_ranges() {
    for (names, expected) in [
        ("cp3 cp1 cp2", "cp1, cp2, cp3"),
        ("w10 w9 w8 w11 w13 gate", "gate, w[8:11], w13"),
        ("n08.dc1.example n09.dc1.example n10.dc1.example n11.dc1.example", "n[08:11].dc1.example"),
        ("w1 w02 w3 w4", "w1, w02, w3, w4"),
        ("w4294967295 w4294967296", "w4294967296, w4294967295"),
    ] {
        assert_eq!(words::nodes(names.split(' ')), expected);
    }
    let many = "a b c d e f g h i j w1 w2 w3 w4 z".split(' ');
    assert_eq!(words::some_nodes(many), "a, b, c, d, e, f, g, h, i, j and 5 more");
}

#[test]
fn durations_are_short() {
    assert_eq!(words::duration(Duration::from_millis(1240)), "1.2s");
    assert_eq!(words::duration(Duration::from_secs(125)), "2m 05s");
}

#[test]
fn colour_is_the_only_escape_on_a_page() {
    let page = Page::of(Tone::Bad, "a\u{1b}[2J");
    assert_eq!(page.render(false), "a\\u{1b}[2J\n");
    assert_eq!(page.render(true), "\u{1b}[31ma\\u{1b}[2J\u{1b}[0m\n");
}

#[test]
fn a_private_file_is_written_only_if_it_differs() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("artifacts/admin.conf");
    let mode = || fs::metadata(&path).unwrap().mode() & 0o777;
    assert!(write_private(&path, "one").unwrap());
    assert_eq!(mode(), 0o600);
    assert!(!write_private(&path, "one").unwrap());

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(write_private(&path, "one").unwrap());
    assert_eq!(mode(), 0o600);

    let link = dir.path().join("link");
    symlink(&path, &link).unwrap();
    assert!(write_private(&link, "two").unwrap());
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&path).unwrap(), "two");
}
