//! What `--help` adds to the flags: groups of commands, and examples.

use clap::{Arg, Command, CommandFactory};

use super::Cli;

const GROUPS: [(&str, &[&str]); 5] = [
    ("Write a plugin", &["new", "build", "test", "dev", "render", "record", "replay", "push"]),
    ("Install and swap plugins", &["inspect", "install", "diff", "rollout", "outdated", "manifest", "uninstall"]),
    ("See and steer what they do", &["status", "explain", "suspend", "resume", "reconcile"]),
    ("Run the host, take over and recover", &["crds", "run", "adopt", "orphan"]),
    ("Set up your shell", &["completions"]),
];

/// Each is shown by the command that it runs. That of a subcommand is also shown by the command above it.
const EXAMPLES: &[(&str, &str)] = &[
    ("rehook new web-shop", "a Rust project that serves the kind WebShop"),
    ("rehook new web-shop --lang go", "the same in Go; or python, or typescript"),
    ("rehook new redis --chart ./charts/redis", "each Redis is a release of the chart"),
    ("rehook build", "the project in this folder"),
    ("rehook build web-shop --set tier=gold", "check it under a config"),
    ("rehook test", "build, and run every case in tests/"),
    ("rehook test tests/hello --update", "take one case's new result"),
    ("rehook test --module webapp.wasm bug.yaml", "a recording, on a built module"),
    ("rehook dev", "on a local cluster that goes at Ctrl-C"),
    ("rehook dev web-shop --context kind-dev -n trial", "on your cluster, with the examples in trial"),
    ("rehook render plugin.wasm examples/hello.yaml", "the children"),
    ("rehook render plugin.wasm shop.yaml --children live.yaml --full", "the whole result"),
    ("kubectl get webapps -o yaml | rehook render webapp.wasm -", "for live parents"),
    ("rehook record webapp/shop -n store -f bug.yaml", "one reconcile of one parent"),
    ("rehook replay plugin.wasm bug.yaml", "the result, and how it differs from the recorded one"),
    ("rehook push plugin.wasm oci://r.example/team/shop:v1", "prints the pinned reference"),
    ("rehook inspect webapp.wasm", "a file"),
    ("rehook inspect oci://r.example/team/webapp:v1 -o yaml", "a published module, as an object"),
    ("rehook install webapp.wasm", "show the rights, and ask"),
    ("rehook install webapp-v2.wasm --yes --steps 25,100", "swap in two steps"),
    ("rehook install webapp.wasm --grant read:nodes", "with a right that it does not ask for"),
    ("rehook install oci://r.example/team/webapp:^1.2", "the newest version in a range"),
    ("rehook diff webapp-v2.wasm", "another module"),
    ("rehook diff function.wasm --set maxBuilds=2 -o json", "another config, for a program"),
    ("rehook diff webapp/shop -n store", "the next pass over one parent, before `resume`"),
    ("rehook outdated", "what could be upgraded"),
    ("rehook rollout status webapp", "follow the swap"),
    ("rehook rollout history webapp", "earlier swaps, with their numbers"),
    ("rehook rollout approve webapp", "let a held swap go ahead"),
    ("rehook rollout resume webapp", "take the next step of a paused swap"),
    ("rehook rollout abort webapp", "give it up"),
    ("rehook rollout undo webapp --to 3", "back to what rollout 3 promoted"),
    ("rehook manifest webapp.wasm > webapp.yaml", "for a GitOps repository"),
    ("rehook uninstall webapp", "parents and children stay"),
    ("rehook uninstall webapp --delete-crds", "they go too"),
    ("rehook install webapp.wasm --name team-a --namespaces a,a-test", "for one tenant, with Roles only"),
    ("rehook status", "every plugin"),
    ("rehook status webapp -o json", "one, for a program"),
    ("rehook status --watch", "until Ctrl-C"),
    ("rehook explain webapp/shop -n store", "why it is not ready"),
    ("rehook explain pod/shop-5d4f7-x2x9z -n store", "the parent that this Pod is for"),
    ("rehook suspend webapp", "a whole Plugin"),
    ("rehook suspend webapp/shop -n store", "one parent, to mend its children by hand"),
    ("rehook resume webapp/shop -n store", "the hook's result is applied again"),
    ("rehook reconcile webapp/shop -n store", "without waiting for its backoff"),
    ("rehook crds | kubectl apply --server-side -f -", "once for each cluster and release"),
    ("rehook run", "serve every Plugin that has no shard"),
    ("rehook run --shard team-a --identity host-0", "serve one shard, under a fixed name"),
    ("rehook adopt webapp/shop -n store", "one parent: shows the diff, and asks"),
    ("rehook adopt -n store --take-over", "what others made, for every parent there"),
    ("rehook adopt -A --dry-run", "after a restore, the plan for the whole cluster"),
    ("rehook orphan bundle Bundle/shop -n prod", "a parent of the Plugin bundle"),
    ("rehook completions bash > ~/.local/share/bash-completion/completions/rehook", "bash"),
    ("rehook completions zsh > ~/.zfunc/_rehook", "zsh, with ~/.zfunc in fpath"),
    ("rehook completions fish > ~/.config/fish/completions/rehook.fish", "fish"),
];

pub fn command() -> Command {
    let root = Cli::command();
    let mut listing = String::new();
    for (heading, names) in GROUPS {
        listing += &format!("{}\n", title(&root, heading));
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            listing += &format!("  {:<13}{}\n", command.get_name(), command.get_about().cloned().unwrap_or_default());
        }
        listing += "\n";
    }
    let options = title(&root, "Options");
    root.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{options}\n{{options}}{{after-help}}"
    ))
    .after_help(
        "`rehook COMMAND --help` has each command's flags and examples.\n\
         Every flag is also a variable: --cache-dir is REHOOK_CACHE_DIR.",
    )
    .mut_subcommands(|command| with_examples(command, "rehook"))
}

/// Gives each flag that has no variable the one that its name spells. Help leaves those out, to stay short.
pub fn with_variables(command: Command) -> Command {
    let with_variable = |flag: Arg| match flag.get_long().filter(|_| flag.get_env().is_none()) {
        Some(long) => {
            let name: &'static str = format!("REHOOK_{}", long.to_uppercase().replace('-', "_")).leak();
            // An empty value clears some settings, and a variable is more often empty by accident.
            let is_empty = std::env::var_os(name).is_some_and(|value| value.is_empty());
            if is_empty { flag } else { flag.env(name).hide_env(true) }
        }
        None => flag,
    };
    command.mut_args(with_variable).mut_subcommands(with_variables)
}

fn title(command: &Command, text: &str) -> String {
    let style = command.get_styles().get_header();
    format!("{style}{text}:{style:#}")
}

fn with_examples(command: Command, above: &str) -> Command {
    let path = format!("{above} {}", command.get_name());
    let mut text = title(&command, "Examples");
    for (line, note) in examples_of(&path) {
        text += &format!("\n  {line}  # {note}");
    }
    // Apart from the host, few need the flags of the sandbox and the sources. They are those with a variable.
    let set_apart = |arg: Arg| match arg.get_env() {
        Some(_) if path != "rehook run" => arg.help_heading("Compiling and fetching"),
        _ => arg,
    };
    command.after_help(text).mut_args(set_apart).mut_subcommands(|command| with_examples(command, &path))
}

fn examples_of(path: &str) -> impl Iterator<Item = &(&str, &str)> {
    EXAMPLES.iter().filter(move |(line, _)| format!("{line} ").contains(&format!("{path} ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(command: &Command) -> impl Iterator<Item = &Command> {
        command.get_subcommands().filter(|command| !command.is_hide_set())
    }

    #[test]
    fn each_example_parses() {
        for (line, _) in EXAMPLES {
            let own = line.split(['|', '>']).map(str::trim).find(|part| part.starts_with("rehook ")).unwrap();
            command().try_get_matches_from(own.split(' ')).unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }

    #[test]
    fn each_command_shows_an_example() {
        fn check(above: &Command, path: &str) {
            for command in shown(above) {
                let path = format!("{path} {}", command.get_name());
                let help = command.clone().render_help().to_string();
                assert!(help.split_once("Examples:").is_some_and(|(_, examples)| examples.contains(&path)), "{help}");
                check(command, &path);
            }
        }
        check(&command(), "rehook");
    }

    #[test]
    fn each_flag_has_the_variable_that_its_name_spells() {
        fn check(command: &Command) {
            for (long, flag) in command.get_arguments().filter_map(|flag| Some((flag.get_long()?, flag))) {
                let variable = flag.get_env().and_then(|name| name.to_str()).unwrap_or_default();
                assert_eq!(variable.to_lowercase().replace('_', "-"), format!("rehook-{long}"));
            }
            command.get_subcommands().for_each(check);
        }
        check(&with_variables(command()));
    }

    #[test]
    fn each_command_is_in_one_group() {
        let root = command();
        let mut names: Vec<&str> = shown(&root).map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(names, grouped);
    }

    #[test]
    fn the_manual_names_each_command_and_flag() {
        fn check(above: &Command, manual: &str) {
            for command in shown(above) {
                assert!(manual.contains(&format!("`{}", command.get_name())), "{}", command.get_name());
                let flags = command.get_arguments().filter_map(Arg::get_long);
                for flag in flags.filter(|flag| !flag.starts_with("token-exchange-")) {
                    assert!(manual.contains(&format!("--{flag}")), "docs/cli.md lacks --{flag}");
                }
                check(command, manual);
            }
        }
        check(&command(), include_str!("../../../../docs/cli.md"));
    }
}
