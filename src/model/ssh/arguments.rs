//! The command line of `ssh`, as found in `ansible_ssh_common_args` and in `ProxyCommand`.

use super::directive::{self, Directive, Hop, Proxy, split_keyword, split_words};

const FLAGS: &str = "1246AaCfGgKkMNnqsTtVvXxYy";
const FLAGS_WITH_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// Parsed ssh arguments. Those without effect here, such as `ControlMaster`, are dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub(crate) config_file: Option<String>,
    pub(crate) directives: Vec<Directive>,
    /// Stands for no ssh at all: the host is the machine that runs bootstrap.
    pub(crate) is_local: bool,
}

/// A whole command line, with the parts that have no place in [`Arguments`].
#[derive(Default)]
struct CommandLine {
    arguments: Arguments,
    forward: Option<String>,
    operands: Vec<String>,
    /// Whether ssh was asked for something that only ssh itself can do.
    needs_real_ssh: bool,
}

impl Arguments {
    /// Touches no file, so that `validate` can report mistakes.
    pub fn parse(text: &str) -> Result<Arguments, String> {
        let line = CommandLine::parse(&split_words(text)?)?;
        if let Some(operand) = line.operands.first() {
            return Err(format!(
                "`{operand}` is not an ssh option; put quotes around a value that has spaces"
            ));
        }
        if line.forward.is_some() {
            return Err("-W belongs inside a quoted ProxyCommand".to_owned());
        }
        Ok(line.arguments)
    }
}

/// Recognises a `ProxyCommand` of the form `ssh -W %h:%p user@bastion`, which is a plain jump.
pub(crate) fn as_jump(command: &str) -> Option<(Hop, Arguments)> {
    if command.contains(['$', '`', '|', ';', '&', '<', '>', '(', '\n']) {
        return None;
    }
    let words = split_words(command).ok()?;
    let (program, rest) = words.split_first()?;
    let line = CommandLine::parse(rest).ok()?;
    let [destination] = line.operands.as_slice() else { return None };
    let is_jump = matches!(program.as_str(), "ssh" | "/usr/bin/ssh")
        && matches!(line.forward.as_deref(), Some("%h:%p" | "[%h]:%p"))
        // Any other token makes the jump depend on the node.
        && command.matches('%').count() == 2
        && !line.needs_real_ssh;
    is_jump.then_some((Hop::parse(destination).ok()?, line.arguments))
}

impl CommandLine {
    fn parse(words: &[String]) -> Result<CommandLine, String> {
        let mut line = CommandLine::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let Some(flags) = word.strip_prefix('-') else {
                line.operands.push(word.clone());
                continue;
            };
            let mut rest = flags.trim_start_matches(|flag| FLAGS.contains(flag)).chars();
            let Some(flag) = rest.next() else { continue };
            if !FLAGS_WITH_VALUE.contains(flag) {
                return Err(format!("`{word}` is not an ssh option"));
            }
            let value = match rest.as_str() {
                "" => words.next().ok_or_else(|| format!("-{flag} needs a value"))?.as_str(),
                attached => attached,
            };
            line.set(flag, value)?;
        }
        Ok(line)
    }

    fn set(&mut self, flag: char, value: &str) -> Result<(), String> {
        let directives = &mut self.arguments.directives;
        match flag {
            'F' => self.arguments.config_file = Some(value.to_owned()),
            'W' => self.forward = Some(value.to_owned()),
            'i' => directives.push(Directive::IdentityFile(value.to_owned())),
            'l' => directives.push(Directive::User(value.to_owned())),
            'p' => directives.push(Directive::Port(directive::port(value)?)),
            'J' => directives.push(Directive::Proxy(Proxy::jumps(value)?)),
            'o' => {
                let (keyword, value) = split_keyword(value);
                if value.is_empty() {
                    return Err(format!("-o {keyword} needs a value, as in -o {keyword}=VALUE"));
                }
                directives.extend(Directive::parse(keyword, value)?);
                let keyword = keyword.to_ascii_lowercase();
                self.needs_real_ssh |=
                    ["gssapi", "pkcs11", "bind"].iter().any(|prefix| keyword.starts_with(prefix));
            }
            'B' | 'b' | 'I' | 'S' => self.needs_real_ssh = true,
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_spelling_of_an_option_means_the_same() {
        let expected =
            Arguments { directives: vec![Directive::Port(2222)], ..Arguments::default() };
        for text in [
            "-p 2222",
            "-Cqp2222",
            "-oPort=2222",
            "-o 'port 2222'",
            "-o \"Port = 2222\"",
            "-C -o ControlMaster=auto -o ControlPersist=30m -c aes128-ctr -p 2222\n",
        ] {
            assert_eq!(Arguments::parse(text).as_ref(), Ok(&expected), "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, words) in [
            ("-p", "-p needs a value"),
            ("-p 70000", "not a port"),
            ("--proxy x", "`--proxy` is not an ssh option"),
            ("-o Port 22", "-o Port needs a value"),
            ("-o ProxyCommand=nc %h %p", "put quotes around"),
            ("-o 'User=x", "quote is not closed"),
            ("-o StrictHostKeyChecking=maybe", "`maybe` is not"),
            ("-J a,,b", "[user@]host[:port]"),
        ] {
            let error = Arguments::parse(text).unwrap_err();
            assert!(error.contains(words), "{text}: {error}");
        }
    }

    #[test]
    fn only_a_plain_forward_becomes_a_jump() {
        let (hop, arguments) = as_jump("ssh -W %h:%p -q me@corp@[::1]:2 -i key").unwrap();
        assert_eq!(hop, Hop { user: Some("me@corp".into()), host: "::1".into(), port: Some(2) });
        assert_eq!(arguments.directives, [Directive::IdentityFile("key".into())]);
        for command in [
            "ssh gate nc %h %p",
            "ssh -W %h:2200 gate",
            "ssh -W %h:%p $GATE",
            "ssh -W %h:%p %r@gate",
            "ssh -o GSSAPIAuthentication=yes -W %h:%p gate",
            "sshpass -e ssh -W %h:%p gate",
        ] {
            assert_eq!(as_jump(command), None, "{command}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_panics(
            text in r#"(-[oJpiWé]| |ProxyJump=|ConnectTimeout=|[\[\]@:,'"\\=%é0-9smy]|9{19}){0,12}"#
        ) {
            let _ = (Arguments::parse(&text), as_jump(&format!("ssh {text}")));
        }
    }
}
