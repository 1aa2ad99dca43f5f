//! Checks a spec, and settles what it leaves to defaults.

use rehook_sdk::prelude::*;

use crate::{
    api::{Function, Git, Inline, Variable},
    config::Config,
    presets,
    runtime::Runtime,
    workload::PORT,
};

pub struct Checked<'a> {
    pub code: Code<'a>,
    pub runtime: Runtime,
    pub base_image: String,
    pub env: Vec<Variable>,
    pub resources: Value,
    pub build_resources: Value,
}

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Inline(&'a Inline),
    Git(&'a Git),
}

pub fn check<'a>(function: &'a Function, config: &Config) -> Result<Checked<'a>, String> {
    let (spec, name) = (&function.spec, function.name());
    if name.len() > 63 || name.contains('.') || !name.starts_with(|first: char| first.is_ascii_lowercase()) {
        return Err("the name is also a Service's; use at most 63 characters, no dot, and a letter first".into());
    }
    let runtime = Runtime::named(&spec.runtime)?;
    let code = match (&spec.source.inline, &spec.source.git_repository) {
        (Some(inline), None) => check_inline(inline, runtime).map(|()| Code::Inline(inline))?,
        (None, Some(git)) => check_git(git).map(|()| Code::Git(git))?,
        _ => return Err("give exactly one of spec.source.inline and spec.source.gitRepository".into()),
    };
    spec.scale_config.iter().try_for_each(|scale| scale.bounds().map(drop))?;
    check_mounts(function)?;
    let given = spec.resource_configuration.as_ref();
    let (for_pods, for_build) = (given.and_then(|it| it.function.as_ref()), given.and_then(|it| it.build.as_ref()));
    Ok(Checked {
        code,
        runtime,
        base_image: spec.image_override().map_or_else(|| runtime.base_image(config), str::to_owned),
        env: environment(function, runtime)?,
        resources: presets::FUNCTION.choose(function, for_pods, &config.function_preset)?,
        build_resources: presets::BUILD.choose(function, for_build, &config.build_preset)?,
    })
}

fn check_inline(inline: &Inline, runtime: Runtime) -> Result<(), String> {
    if inline.source.trim().is_empty() {
        return Err("spec.source.inline.source is empty; put the handler's code there".into());
    }
    let dependencies = inline.dependencies.as_deref().unwrap_or_default().trim();
    if runtime.language.dependencies_file.ends_with(".json") && !dependencies.is_empty() {
        serde_json::from_str::<serde_json::Map<String, Value>>(dependencies)
            .map_err(|_| "spec.source.inline.dependencies is no JSON object; write it as a package.json")?;
    }
    Ok(())
}

fn check_git(git: &Git) -> Result<(), String> {
    let fault = if git.reference.as_deref().is_none_or(|reference| reference.trim().is_empty()) {
        "reference is empty; name a branch, a tag or a full commit id"
    } else if git.base_dir.iter().flat_map(|path| path.split('/')).any(|part| part == "..") {
        "baseDir has a `..`; name a folder inside the repository"
    } else if git.auth.iter().flat_map(|auth| &auth.type_).any(|type_| type_ != "basic" && type_ != "key") {
        "auth.type is unknown; use basic or key"
    } else {
        return Ok(());
    };
    Err(format!("spec.source.gitRepository.{fault}"))
}

fn check_mounts(function: &Function) -> Result<(), String> {
    let mut taken = vec!["/tmp"];
    for mount in function.spec.secret_mounts.iter().flatten() {
        let path = mount.mount_path.as_str();
        if mount.secret_name.is_empty() || path.is_empty() || taken.contains(&path) {
            return Err(format!(
                "the secret mount at {path:?} needs a secretName, and a path of its own other than /tmp"
            ));
        }
        taken.push(path);
    }
    Ok(())
}

fn environment(function: &Function, runtime: Runtime) -> Result<Vec<Variable>, String> {
    let port = PORT.to_string();
    let common = [
        ("FUNC_RUNTIME", runtime.name),
        ("FUNC_HANDLER", "main"),
        ("MOD_NAME", "handler"),
        ("FUNC_PORT", &port),
        ("SERVICE_NAMESPACE", function.namespace().unwrap_or_default()),
    ];
    let variable =
        |&(name, value): &(&str, &str)| Variable { name: name.into(), value: Some(value.into()), value_from: None };
    let mut env: Vec<Variable> = common.iter().chain(runtime.language.env).map(variable).collect();
    for given in function.spec.env.iter().flatten() {
        if common.iter().any(|(name, _)| *name == given.name) {
            return Err(format!("spec.env sets {}, which is reserved; remove it", given.name));
        }
        // The last of a name wins, as in a container, but an apply may list it only once.
        env.retain(|earlier| earlier.name != given.name);
        env.push(given.clone());
    }
    Ok(env)
}
