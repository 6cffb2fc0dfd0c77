//! Turns the bytes of a user's file into text.

use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use super::diagnostic::{Diagnostic, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not UTF-8 or UTF-16 text; save the file as UTF-8")]
pub(crate) struct NotText {
    pub line: u32,
}

/// The text without its byte-order mark. Only comment lines may be in another encoding, as in
/// Ansible's INI files; their invalid bytes become U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, has_invalid_bytes) = decode_lossy(bytes);
    match has_invalid_bytes.then(|| first_invalid_line(&text, bytes)).flatten() {
        Some(offset) => Err(NotText::at(&text, offset)),
        None => Ok(text),
    }
}

/// The text with U+FFFD for invalid bytes wherever they are, and whether there were any.
pub(crate) fn decode_lossy(bytes: &[u8]) -> (String, bool) {
    // A byte-order mark overrides this. Release 0.1.0 also read UTF-16 without one.
    let default = match bytes {
        [1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, has_invalid_bytes) = default.decode(bytes);
    // A file that was converted between encodings may start with two marks.
    (text.trim_start_matches('\u{feff}').to_owned(), has_invalid_bytes)
}

/// The offset in `text` of the first line that had invalid bytes and is no comment.
fn first_invalid_line(text: &str, bytes: &[u8]) -> Option<usize> {
    let originals = bytes.split(|byte| matches!(byte, b'\n' | b'\r'));
    let mut offset = 0;
    for (line, original) in text.split(['\n', '\r']).zip(originals) {
        // A U+FFFD that the file itself contains is valid text.
        let is_invalid =
            line.contains(char::REPLACEMENT_CHARACTER) && !original.ends_with(line.as_bytes());
        if is_invalid && !line.trim_ascii_start().starts_with(['#', ';']) {
            return Some(offset);
        }
        offset += line.len() + 1;
    }
    None
}

impl NotText {
    pub fn at(text: &str, offset: usize) -> Self {
        let earlier = unix_line_ends(&text[..offset]).matches('\n').count();
        Self { line: u32::try_from(earlier + 1).unwrap_or(u32::MAX) }
    }

    pub fn in_file(self, path: &Path) -> Diagnostic {
        Diagnostic::error("the file is not UTF-8 or UTF-16 text")
            .at(Origin::File { path: path.into(), line: self.line })
            .hint("save it as UTF-8")
    }
}

/// Names an unresolved merge, of which a parser would give an obscure account.
pub(crate) fn refuse_conflict(text: &str, path: &Path) -> Result<(), Diagnostic> {
    match (1..).zip(text.lines()).find(|(_, line)| line.starts_with("<<<<<<< ")) {
        Some((line, _)) => Err(Diagnostic::error("the file has an unresolved merge conflict")
            .at(Origin::File { path: path.into(), line })
            .hint("keep one side, and delete the lines `<<<<<<<`, `=======` and `>>>>>>>`")),
        None => Ok(()),
    }
}

pub(crate) fn unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn utf8_and_utf16_read_with_any_number_of_byte_order_marks() {
        let text = "name: é 🚀\r\n\u{fffd}\r";
        for marks in 0..3 {
            let marked = "\u{feff}".repeat(marks) + text;
            let (little, big) =
                (utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes));
            for bytes in [little, big, marked.into_bytes()] {
                assert_eq!(decode(&bytes).as_deref(), Ok(text), "{}", bytes.escape_ascii());
            }
        }
        assert_eq!(decode(b"").as_deref(), Ok(""));
    }

    #[test]
    fn comment_lines_may_be_in_another_encoding() {
        let bytes = b"\xef\xbb\xbf# caf\xe9\n  ; \x93\xfa\r\na: \xc3\xa9 \xef\xbf\xbd\n";
        assert_eq!(
            decode(bytes).unwrap(),
            "# caf\u{fffd}\n  ; \u{fffd}\u{fffd}\r\na: é \u{fffd}\n"
        );
    }

    #[test]
    fn invalid_bytes_elsewhere_are_reported_with_their_line() {
        let two_lines = utf16("\u{feff}a\nb", u16::to_le_bytes);
        let (odd_length, lone_surrogate) =
            ([&two_lines, &b"x"[..]].concat(), [&two_lines, &b"\x00\xd8"[..]].concat());
        for (bytes, line) in [
            (&b"caf\xe9"[..], 1),
            (b"# caf\xe9\r\n\r\na: caf\xe9\r\n", 3),
            (b"# comment\ra: caf\xe9\r", 2),
            (b"a: 1\nb: 'not # a comment \xe9'\n", 2),
            (b"a: \xef\xbf\xbd\nb: \xef\xbf", 2),
            (&odd_length, 2),
            (&lone_surrogate, 2),
        ] {
            assert_eq!(decode(bytes), Err(NotText { line }), "{}", bytes.escape_ascii());
        }
    }
}
