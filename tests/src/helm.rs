//! Runs the real `helm`.

use std::path::Path;

use rehook_tools::Program;

use crate::{Run, cluster::caches};

/// With no cluster to reach, and none of the user's settings.
pub fn helm(args: &[&str]) -> Run {
    let program = rehook_tools::program(Program::Helm).expect("helm");
    let mut run = Run::new(&program, Path::new("/dev/null")).args(args);
    for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
        run = run.env(name, caches().join("helm"));
    }
    // These would win over the kubeconfig.
    for name in ["HELM_KUBEAPISERVER", "HELM_KUBECONTEXT", "HELM_KUBETOKEN", "HELM_DRIVER"] {
        run = run.env(name, "");
    }
    run
}
