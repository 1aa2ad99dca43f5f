//! What an operator installs, watches, asks, steers and restores.

mod chart;
mod connecting;
mod explaining;
mod health;
mod host;
mod install;
mod key;
mod leaks;
mod metrics;
mod recovery;
mod released;
mod scaling;
mod shipping;
mod steering;
mod taking_over;
mod telemetry;
mod trail;
mod true_status;

const ON_A_PORT: [&str; 2] = ["--http-address", "127.0.0.1:0"];
