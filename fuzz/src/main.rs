//! Feeds one input to every parser of `src/inventory`. Run it with `fuzz/run`.

#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/diagnostic.rs"]
mod diagnostic;
#[path = "../../src/inventory/mod.rs"]
mod inventory;

use std::sync::Arc;

use inventory::{Inventory, Sources, Variables};
use serde_json::json;

const HOSTS: &str = "[etcd]\nn[1:2] word=é count=3 list=['a'] map=\"{'y':{'z':[1]}}\"";

libfuzzer_sys::fuzz_target!(|text: &str| {
    // INI or YAML, as in a file.
    if let Ok(inventory) = Inventory::from_yaml(text)
        && inventory.hosts().count() < 100
    {
        serde_json::to_string(&inventory.listing()).unwrap();
    }

    let inventory = Arc::new(Inventory::from_yaml(HOSTS).unwrap());
    // `@` and lookups would read files of this machine.
    if !text.contains('@') {
        let _ = inventory.select(text);
        let _ =
            Inventory::load(&Sources { extra_vars: vec![text.to_owned()], ..Sources::default() });
    }
    if !["lookup", "query", "q("].iter().any(|call| text.contains(call)) {
        let defaults = [("x".to_owned(), json!(text))].into_iter().collect();
        let _ = Variables::new(&inventory, defaults, Default::default()).get("n1", "x");
    }
});
