//! The host patterns of `ssh_config` and `known_hosts`: `*`, `?` and a leading `!`.

/// Whether some pattern matches and no negated one does.
pub fn matches_list<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let mut matched = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated, name) => return false,
            Some(_) => {}
            None => matched |= matches(pattern, name),
        }
    }
    matched
}

fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    // Only the most recent `*` needs backtracking, which keeps this polynomial.
    let mut after_star = None;
    while let [letter, rest_of_name @ ..] = name {
        match (pattern, after_star) {
            ([b'*', rest @ ..], _) => (pattern, after_star) = (rest, Some((rest, rest_of_name))),
            ([wanted, rest @ ..], _) if *wanted == b'?' || wanted.eq_ignore_ascii_case(letter) => {
                (pattern, name) = (rest, rest_of_name);
            }
            (_, Some((rest, untaken))) => {
                (pattern, name) = (rest, untaken);
                after_star = untaken.get(1..).map(|untaken| (rest, untaken));
            }
            (_, None) => return false,
        }
    }
    pattern.iter().all(|&wanted| wanted == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All words of up to `length` letters.
    fn words(alphabet: &str, length: usize) -> Vec<String> {
        let mut all = vec![String::new()];
        if length > 0 {
            for tail in words(alphabet, length - 1) {
                all.extend(alphabet.chars().map(|letter| format!("{letter}{tail}")));
            }
        }
        all
    }

    #[test]
    fn agrees_with_a_regular_expression() {
        for pattern in words("ab*?", 4) {
            let expression = format!("^{}$", pattern.replace('*', ".*").replace('?', "."));
            let expression = regex::Regex::new(&expression).unwrap();
            for name in words("ab", 5) {
                assert_eq!(
                    matches(&pattern, &name),
                    expression.is_match(&name),
                    "{pattern} {name}"
                );
            }
        }
    }

    #[test]
    fn negation_wins_and_matches_nothing_by_itself() {
        assert!(matches_list(["*.test", "!db.test"], "WEB.test"));
        assert!(!matches_list(["*.test", "!db.test"], "db.test"));
        assert!(!matches_list(["!db.test"], "web.test"));
    }
}
