//! Feeds one input to every parser of `src/inventory`. Run it with `fuzz/run`.

#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/diagnostic.rs"]
mod diagnostic;
#[path = "../../src/inventory/mod.rs"]
mod inventory;

use std::sync::{Arc, LazyLock};

use inventory::{Inventory, Sources, Variables};
use serde_json::json;

static SAMPLE: LazyLock<Arc<Inventory>> = LazyLock::new(|| {
    let hosts = "[etcd]\nn[1:2] word=é count=3 list=['a'] map=\"{'y':{'z':[1]}}\"";
    Arc::new(Inventory::from_yaml(hosts).unwrap())
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    // INI or YAML, as in a file.
    if let Ok(inventory) = Inventory::from_yaml(text)
        && inventory.hosts().count() < 100
    {
        serde_json::to_string(&inventory.listing()).unwrap();
    }
    // `@` and lookups would read files of this machine.
    if !text.contains(['@', '\n']) {
        let _ = SAMPLE.select(text);
        let _ =
            Inventory::load(&Sources { extra_vars: vec![text.to_owned()], ..Sources::default() });
    }
    let is_template = text.contains("{{") || text.contains("{%");
    if is_template && !["lookup", "query", "q("].iter().any(|call| text.contains(call)) {
        let defaults = [("x".to_owned(), json!(text))].into_iter().collect();
        let _ = Variables::new(&SAMPLE, defaults, Default::default()).get("n1", "x");
    }
});
