//! bootstrap's lines in a file that others write to as well.

use crate::base::diagnostic::Diagnostic;
use crate::base::digest::Digest;
use crate::base::text::Text;
use crate::desired::Mode;
use crate::plan::view::NodeView;
use crate::plan::{Content, Detail, Step};

const START: &str = "# BEGIN bootstrap\n";
const END: &str = "# END bootstrap\n";

impl Step {
    /// Puts the block between the markers, where they are or else at the file's end.
    pub(in crate::plan) fn ensure_block(
        &mut self,
        node: NodeView<'_>,
        path: &str,
        block: &Text,
    ) -> Result<(), Diagnostic> {
        if node.state.has_block(path, block.digest()) {
            return Ok(());
        }
        let found = node.state.files.get(path);
        let current = found.and_then(|file| file.content.as_ref());
        if current.is_some_and(|current| current.digest != Digest::of(&current.text)) {
            let message = format!(
                "{path} on {} is too large or not UTF-8, so editing it could damage it",
                node.name
            );
            return Err(
                Diagnostic::error(message).hint("shorten the file, or convert it with iconv")
            );
        }
        let (before, old, after) = frame(current.map_or("", |current| &current.text));
        if old != Some(block) {
            let mode = found.map_or(Mode::PUBLIC, |file| file.metadata.mode);
            let detail =
                Detail::Text { before: old.unwrap_or_default().into(), after: block.clone() };
            let content = Content::Framed { before, block: block.clone(), after };
            self.write(node.state, path, mode, content, detail);
        }
        Ok(())
    }
}

/// Splits a file into the text before the block, the block if any, and the text after it. The
/// markers belong to the outer parts.
fn frame(file: &str) -> (String, Option<&str>, String) {
    let (before, rest) = file.split_once(START).unwrap_or((file, ""));
    // Without its end marker, there is no telling our lines from the user's: all stay.
    let (block, after) = rest.split_once(END).map_or((None, rest), |(it, after)| (Some(it), after));
    let newline = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    let block = block.filter(|_| newline.is_empty());
    (format!("{before}{newline}{START}"), block, format!("{END}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_block(file: &str, block: &str) -> String {
        let (before, _, after) = frame(file);
        before + block + &after
    }

    #[test]
    fn a_block_replaces_only_itself() {
        let first = with_block("127.0.0.1 localhost", "a\n");
        assert_eq!(first, "127.0.0.1 localhost\n# BEGIN bootstrap\na\n# END bootstrap\n");
        let second = with_block(&format!("{first}mine\n"), "b\n");
        assert_eq!(second, "127.0.0.1 localhost\n# BEGIN bootstrap\nb\n# END bootstrap\nmine\n");
        assert_eq!(frame(&second).1, Some("b\n"));
    }

    #[test]
    fn a_lost_end_marker_loses_no_line() {
        assert_eq!(
            with_block("# BEGIN bootstrap\nmine\n", "a\n"),
            "# BEGIN bootstrap\na\n# END bootstrap\nmine\n"
        );
    }
}
