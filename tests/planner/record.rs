//! Nodes keep their records for years, so the fixture never changes: a new format gets a new one.

use bootstrap::model::record::Record;

use crate::support::assert_says;

const VERSION_1: &str = include_str!("fixtures/record-v1.json");

#[test]
fn version_1_reads_and_writes_back_unchanged() {
    let record = Record::parse(VERSION_1).unwrap();
    assert_eq!(record.peers["cp1"].access_addresses[0].to_string(), "198.51.100.11");
    assert_eq!(record.versions["kubelet"].minor, 34);
    assert_eq!(record.to_text(), VERSION_1);
}

#[test]
fn a_newer_or_damaged_record_is_refused() {
    let newer = VERSION_1.replace(r#""version": 1"#, r#""version": 2"#);
    assert_says(Record::parse(&newer).unwrap_err(), "a newer bootstrap");
    assert_says(Record::parse(&VERSION_1[..100]).unwrap_err(), "is damaged");
}

#[test]
fn removals_read_and_write_back_unchanged() {
    let text = include_str!("fixtures/record-v1-removals.json");
    let record = Record::parse(text).unwrap();
    assert!(!record.is_void(&record.removed));
    assert!(Record::parse(VERSION_1).unwrap().is_void(&record.removed));
    assert_eq!(record.to_text(), text);
}
