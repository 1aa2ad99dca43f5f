//! The `rehook` binary: the host, and the commands that operate it.

mod capabilities;
mod cases;
mod cgroup;
mod cluster;
mod commands;
mod console;
mod difference;
mod host_options;
mod installation;
mod module;
mod page;
mod played;
mod progress;
mod settings;
mod summary;
mod takeover;
mod telemetry;
mod threads;
mod timing_options;
mod webhook_options;
mod yaml;

fn main() -> std::process::ExitCode {
    commands::main()
}
