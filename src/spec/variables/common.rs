//! The patterns and kinds that several topics share.

use super::Kind::{self, Int, List, Map, Name, Text};
pub use super::patterns::*;

pub const PORT: Kind = Int(1, 65535);
pub const COUNT: Kind = Int(0, i32::MAX as i64);
pub const SIZE: Kind = Int(0, i64::MAX);
pub const WORDS: Kind = Kind::Words(&Name(&WORD));
/// A list repeats the flag.
pub const FLAGS: Kind = Map(&Name(&FLAG), &List(&Text));
pub const ENV: Kind = Map(&Name(&ENV_NAME), &Text);
pub const DOCUMENT: Kind = Map(&Text, &Kind::Any);
pub const DOCUMENTS: Kind = List(&DOCUMENT);
