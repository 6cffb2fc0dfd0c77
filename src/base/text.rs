//! Shared file content. Some files list every node and are on every node, so a plan would grow
//! quadratically unless all nodes shared one copy and one digest.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};

use super::digest::Digest;

/// Cheap to clone. It compares, hashes and serialises as its digest.
#[derive(Clone, Default)]
pub struct Text(Arc<(String, OnceLock<Digest>)>);

impl Text {
    pub fn digest(&self) -> Digest {
        *self.0.1.get_or_init(|| Digest::of(self.as_str()))
    }

    pub fn as_str(&self) -> &str {
        &self.0.0
    }
}

/// Deduplicates texts without hashing them, by remembering the last one of each length.
#[derive(Default)]
pub struct Pool(HashMap<usize, Text>);

impl Pool {
    pub fn share(&mut self, text: &mut Text) {
        match self.0.get(&text.len()) {
            Some(known) if Arc::ptr_eq(&known.0, &text.0) => {}
            Some(known) if known.as_str() == text.as_str() => *text = known.clone(),
            _ => _ = self.0.insert(text.len(), text.clone()),
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Arc::new((text, OnceLock::new())))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest().hash(state);
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest().serialize(serializer)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_texts_share_their_bytes() {
        let (mut pool, mut texts) = (Pool::default(), ["one", "one", "two"].map(Text::from));
        texts.iter_mut().for_each(|text| pool.share(text));
        assert_eq!(texts[0].as_ptr(), texts[1].as_ptr());
        assert_eq!(texts.each_ref().map(Text::as_str), ["one", "one", "two"]);
    }
}
