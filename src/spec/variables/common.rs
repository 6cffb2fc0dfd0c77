//! The patterns and kinds that several topics share.

use super::Kind::{self, Int, List, Map, Name, Text};
pub use super::patterns::*;
pub use super::workloads::*;

pub const PORT: Kind = Int(1, 65535);
pub const COUNT: Kind = Int(0, i32::MAX as i64);
pub const SIZE: Kind = Int(0, i64::MAX);
pub const MTU: Kind = Int(0, 65535);
pub const AS_NUMBER: Kind = Int(1, u32::MAX as i64);
pub const AMOUNT: Kind = Name(&QUANTITY);
pub const TAG: Kind = Name(&IMAGE_TAG);
pub const SELECTOR: Kind = Map(&Name(&LABEL_KEY), &Name(&LABEL_VALUE));
/// kubespray pastes these into a manifest, so they are written as text: `"key: value"`.
pub const NODE_SELECTOR: Kind = Kind::Yaml(&SELECTOR);
pub const WORDS: Kind = Kind::Words(&Name(&WORD));
/// A list repeats the flag.
pub const FLAGS: Kind = Map(&Name(&FLAG), &List(&Text));
pub const ENV: Kind = Map(&Name(&ENV_NAME), &Text);
pub const DOCUMENT: Kind = Map(&Text, &Kind::Any);
pub const DOCUMENTS: Kind = List(&DOCUMENT);
