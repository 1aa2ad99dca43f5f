//! What an operator watches, asks and steers.

mod explaining;
mod health;
mod metrics;
mod scaling;
mod steering;
mod telemetry;

const ON_A_PORT: [&str; 2] = ["--http-address", "127.0.0.1:0"];
