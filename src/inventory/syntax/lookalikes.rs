//! Characters that a word processor or a web page puts in place of plain ones. Ansible takes them
//! as text, so the values stay as they are.

use super::regex;
use crate::base::diagnostic::{Diagnostic, Origin};

/// One warning for each kind in a file, at its first line.
pub fn warnings(text: &str, origin: &dyn Fn(u32) -> Origin) -> Vec<Diagnostic> {
    if text.is_ascii() {
        return Vec::new();
    }
    let invisible = r"([\p{Zs}\p{Cf}--[ ]])";
    let kinds = [
        (
            format!(r"^ *{invisible}"),
            "is indented with {}, which counts as part of a name",
            "indent it with plain spaces",
        ),
        (
            format!(r"^[ \[-]*[\w.-]+{invisible}[^ ]*([:=\]]|$)|^[\w.-]+ .*\b\w+{invisible}\w*="),
            "has {} in a name",
            "delete that character, or type the name again",
        ),
        (
            r"(?:[:=,\[-] ?)([“”„‘’]).*[“”‘’]".into(),
            "has a value in typographic quotes ({}), which become part of it",
            "use plain \" or ' quotes",
        ),
    ];
    let first = |(pattern, problem, hint): (String, &str, &str)| {
        let pattern = regex::Regex::new(&pattern).expect("a valid pattern");
        let (number, found) = (1..).zip(text.lines()).find_map(|(number, line)| {
            let code = regex!(r"(^|\s)[#;].*").replace(line, "");
            let found =
                pattern.captures(&code)?.iter().skip(1).flatten().next()?.as_str().chars().next();
            Some((number, found.filter(|_| !code.trim().is_empty())?))
        })?;
        let problem = problem.replace("{}", &format!("U+{:04X}", u32::from(found)));
        Some(Diagnostic::warning(format!("this line {problem}")).at(origin(number)).hint(hint))
    };
    kinds.into_iter().filter_map(first).collect()
}
