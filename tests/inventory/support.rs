use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bootstrap::base::diagnostic::Diagnostics;
use bootstrap::inventory::{Inventory, Sources, Variables};
use serde_json::Value;

/// A temporary directory of inventory files.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| dir.write(name, content));
        dir
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn sources(&self, names: &[&str]) -> Sources {
        Sources { paths: names.iter().map(|name| self.path(name)).collect(), ..Sources::default() }
    }

    pub fn load(&self, name: &str) -> Result<Inventory, Diagnostics> {
        Inventory::load(&self.sources(&[name]))
    }
}

pub fn listing(inventory: &Inventory) -> Value {
    serde_json::to_value(inventory.listing()).unwrap()
}

pub fn variables(inventory: Inventory) -> Variables {
    Variables::new(&Arc::new(inventory), Default::default(), Default::default())
}

#[track_caller]
pub fn value(variables: &Variables, host: &str, name: &str) -> Value {
    variables.get(host, name).unwrap().unwrap().value
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

/// SplitMix64, so that a seed means the same input everywhere and always.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
