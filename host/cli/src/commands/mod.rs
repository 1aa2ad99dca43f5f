//! The command line. Each command has a file of its own.

mod adopt;
mod build;
mod completions;
mod componentize;
mod crds;
mod dev;
mod diff;
mod explain;
mod help;
mod inspect;
mod install;
mod live_call;
mod manifest;
mod new;
mod orphan;
mod outdated;
mod push;
mod record;
mod render;
mod replay;
mod rollout;
mod run;
mod status;
mod steer;
mod test;
mod uninstall;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::{
    cluster::{Cluster, Target},
    console::{self, ClosedPipe, Console, Format},
    telemetry::TelemetryOptions,
    threads,
};

/// A Kubernetes controller that hosts WebAssembly reconcile hooks.
#[derive(Parser)]
#[command(name = "rehook", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the Pod's account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The parent's namespace, unless its file names one
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// Print the result as objects; progress then goes to stderr
    #[arg(short, long, global = true, value_name = "FORMAT")]
    output: Option<Format>,
}

impl Global {
    fn target(&self) -> Target<'_> {
        Target { kubeconfig: self.kubeconfig.as_deref(), context: self.context.as_deref() }
    }

    async fn cluster(&self) -> Result<Cluster> {
        Cluster::new(self.target().config().await?)
    }

    fn console(&self) -> Console {
        Console { format: self.output }
    }
}

#[derive(Args)]
struct Patience {
    /// How long to wait for the result, in seconds
    #[arg(long, value_name = "SECS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Patience {
    fn duration(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}

#[derive(Subcommand)]
enum Command {
    /// Run the host
    Run(run::Run),
    /// Print the host's own CRDs
    Crds,
    /// Show whether a host serves each plugin, its rollout, and its unready parents with their causes
    Status(status::Status),
    /// Show a parent's children by stage, what its hook reads, and what it waits for
    Explain(explain::Explain),
    /// Stop reconciling a Plugin or one parent
    Suspend(steer::Steer),
    /// Reconcile a suspended Plugin or parent again
    Resume(steer::Steer),
    /// Have a parent, or all parents of a Plugin, reconciled now
    Reconcile(steer::Steer),
    /// Install a plugin or swap its module, and wait for the result
    Install(install::Install),
    /// Show what installing a module, or a parent's next pass, would change
    Diff(diff::Diff),
    /// Follow, approve, abort or undo a swap
    #[command(subcommand)]
    Rollout(rollout::Rollout),
    /// List the Plugins whose registry has a newer version
    Outdated(outdated::Outdated),
    /// Publish a module in an OCI registry
    Push(push::Push),
    /// Show a module's kinds, hooks, rights and contract version
    Inspect(inspect::Inspect),
    /// Print what `install` would apply, for `kubectl apply --server-side`
    Manifest(manifest::Manifest),
    /// Remove a plugin, and leave its parents and children
    Uninstall(uninstall::Uninstall),
    /// Let go of a parent whose clean-up is stuck, and leave its children
    Orphan(orphan::Orphan),
    /// Give a parent objects that exist: from Helm, kubectl, another operator or a backup
    Adopt(adopt::Adopt),
    /// Print the children that a module wants for a parent, with no cluster
    Render(render::Render),
    /// Start a plugin project, or make one of a Helm chart
    New(new::New),
    /// Build a project into plugin.wasm, and check that against the contract
    Build(build::Build),
    /// Compare a module's results with the expected ones, with no cluster
    Test(test::Test),
    /// Run a project on a local cluster, and swap it on each save
    Dev(dev::Dev),
    /// Save one live reconcile with all that it read, and Secrets' values masked
    Record(record::Record),
    /// Run a recorded reconcile on a module, with no cluster
    Replay(replay::Replay),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Turn a core module that carries its WIT metadata into a component
    #[command(hide = true)]
    Componentize(componentize::Componentize),
    /// The child process in which the sandbox compiles
    #[command(hide = true)]
    CompileModule,
    /// The child process in which `dev` builds
    #[command(hide = true)]
    BuildProject { folder: PathBuf },
}

/// What a shell reports for a process that SIGPIPE ended.
const CLOSED_PIPE: u8 = 141;

pub fn main() -> ExitCode {
    // kubectl runs the program of this name for `kubectl rehook`.
    let is_plugin = std::env::args_os().next().is_some_and(|path| Path::new(&path).ends_with("kubectl-rehook"));
    let matches = help::with_variables(help::command())
        .bin_name(if is_plugin { "kubectl rehook" } else { "rehook" })
        .get_matches();
    let Cli { command, global } = Cli::from_arg_matches(&matches).unwrap_or_else(|it| it.exit());
    // As with `kubectl diff`, 1 means that there are differences.
    let failure = if matches!(command, Command::Diff(_)) { ExitCode::from(2) } else { ExitCode::FAILURE };
    let result = match command {
        Command::CompileModule => return rehook_sandbox::compile_worker(),
        Command::Componentize(command) => command.execute(),
        Command::BuildProject { folder } => rehook_kit::Project::open(&folder).and_then(|it| it.build()).map(drop),
        Command::Completions(command) => command.execute(),
        Command::Dev(command) => block_on(&format!("{QUIET},rehook::guest=debug"), command.execute(&global)),
        Command::Crds => crds::execute(&global),
        Command::Run(command) => block_on_with(&command.telemetry.clone(), "info", command.execute(&global)),
        Command::Status(command) => block_on(QUIET, command.execute(&global)),
        // A hook's log may hold what it read from a Secret.
        Command::Explain(command) => block_on("off", command.execute(&global)),
        Command::Suspend(command) => block_on(QUIET, command.set_suspended(&global, true)),
        Command::Resume(command) => block_on(QUIET, command.set_suspended(&global, false)),
        Command::Reconcile(command) => block_on(QUIET, command.ask_for_reconcile(&global)),
        Command::Render(command) => block_on("info", command.execute(&global)),
        Command::New(command) => block_on("warn", command.execute(&global)),
        Command::Build(command) => block_on("info", command.execute(&global)),
        Command::Test(command) => block_on("warn", command.execute(&global)),
        // A hook's log may hold what the recording masks.
        Command::Record(command) => block_on("off", command.execute(&global)),
        Command::Replay(command) => block_on("info", command.execute(&global)),
        Command::Install(command) => block_on(QUIET, command.execute(&global)),
        Command::Diff(command) => match block_on(QUIET, command.execute(&global)) {
            Ok(true) => return ExitCode::FAILURE,
            result => result.map(drop),
        },
        Command::Rollout(command) => block_on(QUIET, command.execute(&global)),
        Command::Outdated(command) => block_on(QUIET, command.execute(&global)),
        Command::Push(command) => block_on(QUIET, command.execute(&global)),
        Command::Inspect(command) => block_on(QUIET, command.execute(&global)),
        Command::Manifest(command) => block_on(QUIET, command.execute(&global)),
        Command::Orphan(command) => block_on(QUIET, command.execute(&global)),
        Command::Adopt(command) => block_on("off", command.execute(&global)),
        Command::Uninstall(command) => block_on(QUIET, command.execute(&global)),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<ClosedPipe>() => ExitCode::from(CLOSED_PIPE),
        Err(error) => {
            console::note(format!("error: {error:#}"));
            failure
        }
    }
}

/// The client's own logs would repeat each error that a command reports.
const QUIET: &str = "warn,kube_client=off";

fn block_on<T>(default_filter: &str, command: impl Future<Output = Result<T>>) -> Result<T> {
    block_on_with(&TelemetryOptions::default(), default_filter, command)
}

fn block_on_with<T>(
    telemetry: &TelemetryOptions,
    default_filter: &str,
    command: impl Future<Output = Result<T>>,
) -> Result<T> {
    let runtime = threads::runtime()?;
    let _exporter = telemetry.start(default_filter)?;
    let result = runtime.block_on(command);
    // A hook that is still running must not hold up an abort.
    runtime.shutdown_background();
    result
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    /// The default that the table of limits gives for a flag or a field.
    fn documented(setting: &str) -> String {
        let rows = include_str!("../../../../docs/limits.md").lines().map(|row| row.split(" | ").collect::<Vec<_>>());
        let mut rows = rows.filter(|cells| cells.get(2).is_some_and(|how| how.starts_with(&format!("`{setting}`"))));
        let row = rows.next().unwrap_or_else(|| panic!("docs/limits.md has no row for {setting}"));
        row[1].split(' ').next().unwrap().replace(',', "")
    }

    #[test]
    fn the_table_of_limits_has_each_number_that_can_be_set_with_its_default() {
        let command = super::Cli::command();
        let flags = ["run", "install"].iter().flat_map(|name| command.find_subcommand(name).unwrap().get_arguments());
        let mut defaults: Vec<(String, String)> = flags
            .filter_map(|it| Some((format!("--{}", it.get_long()?), it.get_default_values().first()?.to_str()?.into())))
            .collect();
        for (path, fields) in [
            ("spec.limits", serde_json::json!(rehook_core::policy::limits::Limits::default())),
            ("spec.rollout", serde_json::json!(rehook_api::RolloutPolicy::default())),
        ] {
            defaults
                .extend(fields.as_object().unwrap().iter().map(|(key, it)| (format!("{path}.{key}"), it.to_string())));
        }
        defaults.retain(|(_, default)| default.parse::<u64>().is_ok());
        assert!(defaults.len() >= 13, "{defaults:?}");
        for (setting, default) in defaults {
            assert_eq!(documented(&setting), default, "{setting}");
        }
    }

    #[test]
    fn the_flags_are_consistent() {
        super::Cli::command().debug_assert();
    }
}
