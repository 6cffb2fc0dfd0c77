//! The nodes' keys and tokens, and a search for them in what `bootstrap` left with the operator.

use std::fs;

use regex::bytes::Regex;

use super::Lab;

impl Lab {
    /// Keys come and go, so this is called again and again.
    pub fn remember_secrets(&mut self) {
        for (node, lines) in self.on_all(include_str!("secrets.sh")) {
            for (piece, origin) in lines.lines().filter_map(|line| line.split_once(' ')) {
                assert!(piece.len() >= 16, "too short a piece of {origin} on {node}");
                self.secrets.insert(piece.into(), format!("{origin} on {node}"));
            }
        }
    }

    /// Searches every output, log and saved plan, and the home directory. Returns the number of
    /// files, and a line for each that holds a secret.
    pub fn search_for_secrets(&self) -> (usize, Vec<String>) {
        let pieces: Vec<_> = self.secrets.keys().map(|piece| regex::escape(piece)).collect();
        let pattern = Regex::new(&pieces.join("|")).unwrap();
        let files: Vec<_> = [self.outputs(), self.home.clone()]
            .iter()
            .flat_map(|dir| glob::glob(&format!("{}/**/*", dir.display())).unwrap())
            .map(Result::unwrap)
            .filter(|path| path.is_file())
            .collect();
        let leaks = files.iter().filter_map(|path| {
            let content = fs::read(path).unwrap();
            let piece = String::from_utf8_lossy(pattern.find(&content)?.as_bytes());
            Some(format!("{} holds {}", path.display(), self.secrets[&*piece]))
        });
        (files.len(), leaks.collect())
    }
}
