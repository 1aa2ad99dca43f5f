//! The compile worker for this crate's tests. The product runs the same function as `rehook compile-module`.

fn main() -> std::process::ExitCode {
    rehook_sandbox::compile_worker()
}
