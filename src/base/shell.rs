//! Shell quoting.

/// Quotes text as one POSIX shell word, unless it needs no quotes.
pub fn quote(text: &str) -> String {
    // No `=`: in a command's first word it would make an assignment.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:,+@".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn plain_words_stay_plain() {
        assert_eq!(quote("/etc/kubernetes/admin.conf"), "/etc/kubernetes/admin.conf");
        assert_eq!(quote("a=b"), "'a=b'");
    }

    #[test]
    fn a_shell_reads_back_the_same_words() {
        let mut words: Vec<_> = (1..128u8).map(|byte| char::from(byte).to_string()).collect();
        words.extend(["", "it's", "$(id) `id`", "a\\\nb", "{a,b}", "~root", "é"].map(String::from));
        let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
        let script = format!("printf '%s\\0' {}", quoted.join(" "));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.split_terminator('\0').collect::<Vec<_>>(), words);
    }
}
