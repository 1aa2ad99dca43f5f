//! Runs the pipelines of a package and of its subpackages.

use std::{cmp::Reverse, collections::BTreeMap, fmt, mem::take};

use crate::{
    Config, ExternalError, Files, Function, FunctionResult, KPTFILE, Kptfile, Options, ResultItem, Runner, Severity,
    builtins::{self, Builtin},
    check_files,
    package::{Package, Resource, is_kptfile},
    resource_list::{Output, encode},
    yaml::{Node, parse_one},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Rendered {
    pub files: Files,
    /// One for each function, in the order in which they ran.
    pub results: Vec<FunctionResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RenderError {
    /// Of the functions that ran, with the one that failed.
    pub results: Vec<FunctionResult>,
    pub message: String,
    /// The same files may render later.
    pub is_transient: bool,
}

impl fmt::Display for RenderError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for RenderError {}

/// Runs each Kptfile's mutators and then its validators, subpackages first.
pub fn render(files: &Files, options: &Options, external: &mut Runner<'_>) -> Result<Rendered, RenderError> {
    Run::over(files, options, external, |run| {
        Kptfile::of(files)?;
        let mut kptfiles = read_kptfiles(files)?;
        kptfiles.sort_by_key(|(directory, _)| Reverse(directory.matches('/').count()));
        for (directory, kptfile) in kptfiles {
            kptfile.mutators.iter().try_for_each(|function| run.call(function, directory, Role::Mutator))?;
            kptfile.validators.iter().try_for_each(|function| run.call(function, directory, Role::Validator))?;
        }
        Ok(())
    })
}

/// Runs one function over the package and its subpackages, and no pipeline.
pub fn eval(
    files: &Files,
    function: &Function,
    options: &Options,
    external: &mut Runner<'_>,
) -> Result<Rendered, RenderError> {
    Run::over(files, options, external, |run| run.call(function, "", Role::Mutator))
}

/// Each with its directory, which is empty or ends in `/`.
fn read_kptfiles(files: &Files) -> Result<Vec<(&str, Kptfile)>, String> {
    let kptfiles = files.iter().filter(|(path, _)| is_kptfile(path));
    kptfiles.map(|(path, text)| Ok((&path[..path.len() - KPTFILE.len()], Kptfile::parse(path, text)?))).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Mutator,
    Validator,
}

struct Run<'a, 'r> {
    options: &'a Options,
    external: &'a mut Runner<'r>,
    resources: Vec<Resource>,
    results: Vec<FunctionResult>,
    is_transient: bool,
}

impl<'a, 'r> Run<'a, 'r> {
    fn over(
        files: &Files,
        options: &'a Options,
        external: &'a mut Runner<'r>,
        work: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<Rendered, RenderError> {
        let mut run = Self { options, external, resources: Vec::new(), results: Vec::new(), is_transient: false };
        let outcome = check_files(files).and_then(|()| Package::read(files)).and_then(|package| {
            run.resources = package.resources();
            work(&mut run)?;
            let output = package.write(&run.resources);
            if files.contains_key(KPTFILE) && !output.contains_key(KPTFILE) {
                return Err("a function removed the Kptfile; it must return the resources that it keeps".to_owned());
            }
            let checked = check_files(&output).and_then(|()| read_kptfiles(&output).map(drop));
            checked.map(|()| output).map_err(|error| format!("the resulting package is not valid: {error}"))
        });
        match outcome {
            Ok(files) => Ok(Rendered { files, results: run.results }),
            Err(message) => Err(RenderError { results: run.results, message, is_transient: run.is_transient }),
        }
    }

    fn call(&mut self, function: &Function, directory: &str, role: Role) -> Result<(), String> {
        let image = self.options.full_image(&function.image);
        let package = directory.trim_end_matches('/').to_owned();
        let mut result = FunctionResult { image, package, ..FunctionResult::default() };
        let outcome = self.transform(function, directory, role, &mut result).map_err(|cause| {
            let role = if role == Role::Validator { "validator" } else { "function" };
            let place = if directory.is_empty() { String::new() } else { format!(" of {directory}{KPTFILE}") };
            format!("{role} {}{place} failed: {cause}", result.image)
        });
        self.results.push(FunctionResult { exit_code: outcome.is_err().into(), ..result });
        outcome
    }

    fn transform(
        &mut self,
        function: &Function,
        directory: &str,
        role: Role,
        result: &mut FunctionResult,
    ) -> Result<(), String> {
        let config = self.config(&function.config, directory)?;
        let is_input = |resource: &Resource| resource.path.starts_with(directory) && function.selects(&resource.node);
        let (mut selected, others): (Vec<_>, Vec<_>) = match role {
            Role::Mutator => take(&mut self.resources).into_iter().partition(is_input),
            Role::Validator => (self.resources.iter().filter(|it| is_input(it)).cloned().collect(), Vec::new()),
        };
        let builtin = builtins::find(&result.image, self.options);
        if let Some(Builtin::InPlace(builtin)) = builtin {
            let mut nodes: Vec<_> = selected.iter_mut().map(|resource| &mut resource.node).collect();
            builtin(&config.unwrap_or_default(), &mut nodes)?;
        } else {
            let output = self.call_on_list(builtin, &encode(&selected, config.as_ref(), directory)?, result)?;
            if role == Role::Mutator {
                selected = output.resources(&selected, directory)?;
            }
        }
        if role == Role::Mutator {
            self.resources = in_file_order(others.into_iter().chain(selected));
        }
        Ok(())
    }

    fn call_on_list(
        &mut self,
        builtin: Option<Builtin>,
        input: &str,
        result: &mut FunctionResult,
    ) -> Result<Output, String> {
        let (reply, unknown) = match builtin {
            Some(Builtin::OnList(run)) => (
                run(input),
                "the built-in version has only krmfn.star, encoding/json.star and encoding/yaml.star, and no ctx.open_api; do without the rest",
            ),
            _ => (Err(ExternalError::UnknownImage), "no runtime knows this image; check its name and version"),
        };
        let reply =
            if reply == Err(ExternalError::UnknownImage) { (self.external)(&result.image, input) } else { reply };
        let reply = reply.map_err(|error| match error {
            ExternalError::UnknownImage => format!("{unknown}, or add it to the Wasm functions or the function runner"),
            ExternalError::Failed(cause) => cause,
            ExternalError::Unavailable(cause) => {
                self.is_transient = true;
                cause
            }
        })?;
        result.log = reply.log;
        let output = Output::parse(&reply.resource_list)?;
        result.results = output.results();
        let mut errors = result.results.iter().filter(|item| item.severity == Severity::Error);
        match (errors.next(), errors.count()) {
            (None, _) => Ok(output),
            (Some(first), 0) => Err(describe(first)),
            (Some(first), more) => Err(format!("{} (and {more} more)", describe(first))),
        }
    }

    fn config(&self, config: &Config, directory: &str) -> Result<Option<Node>, String> {
        Ok(Some(match config {
            Config::None => return Ok(None),
            Config::Map(data) => Node::map([
                ("apiVersion", Node::string("v1")),
                ("kind", Node::string("ConfigMap")),
                ("metadata", Node::strings([("name", "function-input")])),
                ("data", Node::strings(data.iter().map(|(key, value)| (key.as_str(), value.as_str())))),
            ]),
            Config::Resource(text) => parse_one(text).map_err(|error| format!("its config, {error}"))?,
            Config::Path(path) => {
                let path = format!("{directory}{path}");
                match self.resources.iter().filter(|resource| resource.path == path).collect::<Vec<_>>()[..] {
                    [resource] => resource.node.clone(),
                    ref all => {
                        let found = all.len();
                        return Err(format!(
                            "its configPath must name a file with one resource, but {path} has {found}"
                        ));
                    }
                }
            }
        }))
    }
}

fn describe(item: &ResultItem) -> String {
    let parts = [&item.file, &item.resource, &item.field, &item.message];
    parts.into_iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join(": ")
}

/// Sorts and numbers the resources as if they had been written and read again.
fn in_file_order(resources: impl Iterator<Item = Resource>) -> Vec<Resource> {
    let mut by_path = BTreeMap::<String, Vec<Resource>>::new();
    resources.for_each(|resource| by_path.entry(resource.path.clone()).or_default().push(resource));
    let number = |mut file: Vec<Resource>| {
        file.sort_by_key(|resource| resource.index);
        file.into_iter().enumerate().map(|(index, resource)| Resource { index, ..resource })
    };
    by_path.into_values().flat_map(number).collect()
}
