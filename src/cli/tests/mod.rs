mod change_requests;
mod output;
mod plans;
mod redaction;
mod reviews;
mod runs;
mod saved;
mod settings;
mod surveys;

#[test]
fn the_options_are_consistent() {
    <super::Cli as clap::CommandFactory>::command().debug_assert();
}

#[test]
fn every_option_is_documented() {
    let docs = [include_str!("../../../docs/commands.md"), include_str!("../../../docs/watch.md")];
    for command in <super::Cli as clap::CommandFactory>::command().get_subcommands() {
        for option in command.get_arguments().filter_map(clap::Arg::get_long) {
            let is_documented = docs.iter().any(|page| page.contains(&format!("--{option}")));
            assert!(is_documented, "{} --{option}", command.get_name());
        }
    }
}
