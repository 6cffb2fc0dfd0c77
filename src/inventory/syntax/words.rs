//! Ansible's two ways of splitting a line into words.

use super::literal;

/// A host line, as Python's `shlex` splits it. Unlike in a shell, `#` starts a comment mid-word,
/// and `\$` keeps its backslash inside double quotes. `None` if a quote is left open.
pub fn host_line(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '#' => break,
            ' ' | '\t' => words.extend(word.take()),
            '\\' => word.get_or_insert_default().push(characters.next()?),
            quote @ ('\'' | '"') => {
                let word = word.get_or_insert_default();
                loop {
                    match characters.next()? {
                        closer if closer == quote => break,
                        '\\' if quote == '"' => match characters.next()? {
                            escaped @ ('"' | '\\') => word.push(escaped),
                            other => word.extend(['\\', other]),
                        },
                        other => word.push(other),
                    }
                }
            }
            other => word.get_or_insert_default().push(other),
        }
    }
    words.extend(word);
    Some(words)
}

/// `a=1 b="x y" c={{ d }}`, as in `-e`: quotes and Jinja tags hold a word together.
/// `None` if a quote or a tag is left open, or a word has no `=`.
pub fn assignments(text: &str) -> Option<Vec<(String, String)>> {
    let mut words = vec![String::new()];
    let (mut quote, mut open_tags, mut previous) = (None, 0_usize, ' ');
    for character in text.chars() {
        match (previous, character) {
            ('\\', '"' | '\'') => {}
            (_, '"' | '\'') if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            ('{', '{' | '%' | '#') => open_tags += 1,
            ('}' | '%' | '#', '}') => open_tags = open_tags.saturating_sub(1),
            (_, ' ' | '\n') if open_tags == 0 => words.push(String::new()),
            _ => {}
        }
        words.last_mut()?.push(character);
        previous = character;
    }
    if quote.is_some() || open_tags > 0 {
        return None;
    }
    let pairs = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).map(|word| {
        let word = literal::unescape(word).unwrap_or_else(|| word.to_owned());
        let (name, value) = word.split_once('=').filter(|(name, _)| !name.is_empty())?;
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some((name.to_owned(), unquoted.unwrap_or(value).to_owned()))
    });
    pairs.collect()
}
