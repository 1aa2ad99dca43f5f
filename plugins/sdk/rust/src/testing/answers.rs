//! Answers a hook's questions from a scenario.

use std::{cell::RefCell, rc::Rc};

use serde_json::Value;

use super::{Reads, Scenario, image::OpenImage, repository::OpenRemote, selector::Selector};
use crate::{
    ActionOutcome, Artifact, Endpoint, FunctionOutput, ObjectRef, ObservedChild, Problem, Readiness, Repository,
    Response, ServedKind,
    host::{Answer, Host, HostChild},
};

#[derive(Clone, Debug)]
pub(super) struct LiveChild {
    pub object: Value,
    pub readiness: Readiness,
    pub created_at_generation: Option<u64>,
}

type Run = dyn Fn(&str) -> Answer<FunctionOutput> + Send + Sync;

#[derive(Clone)]
pub(super) struct Function(pub std::sync::Arc<Run>);

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Function")
    }
}

pub(super) struct Answers<'a> {
    scenario: &'a Scenario,
    pub reads: Rc<RefCell<Reads>>,
}

impl<'a> Answers<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        Self { scenario, reads: Rc::default() }
    }

    fn namespace_or_default<'b>(&'b self, namespace: Option<&'b str>) -> Option<&'b str> {
        namespace.or(self.scenario.parent["metadata"]["namespace"].as_str())
    }

    fn is(&self, object: &Value, target: &ObjectRef) -> bool {
        let found = reference(object);
        let namespace = self.namespace_or_default(target.namespace.as_deref());
        (group(&found.api_version), &found.kind, &found.name)
            == (group(&target.api_version), &target.kind, &target.name)
            && found.namespace.is_none_or(|found| Some(found.as_str()) == namespace)
    }

    fn objects_of(&self, api_version: &str, kind: &str) -> Answer<Vec<&Value>> {
        let Scenario { parent, children, objects, problems, .. } = self.scenario;
        if let Some((_, problem)) = problems.iter().find(|(failing, _)| failing == kind) {
            return Err(problem.clone());
        }
        let all = objects.iter().chain(children.iter().map(|child| &child.object)).chain([parent]);
        let mut found: Vec<_> = all
            .filter(|object| object["kind"] == kind && group(&reference(object).api_version) == group(api_version))
            .collect();
        found.sort_by_cached_key(|object| order(object));
        found.dedup_by_key(|object| order(object));
        Ok(found)
    }
}

impl Host for Answers<'_> {
    fn parent(&self) -> String {
        self.scenario.parent.to_string()
    }

    fn children(&self) -> Vec<ObservedChild> {
        self.reads.borrow_mut().children = true;
        let mut children = self.scenario.children.clone();
        children.sort_by_cached_key(|child| order(&child.object));
        children.into_iter().map(|child| ObservedChild(Box::new(child))).collect()
    }

    fn child(&self, target: &ObjectRef) -> Option<ObservedChild> {
        self.reads.borrow_mut().children = true;
        let child = self.scenario.children.iter().find(|child| self.is(&child.object, target))?;
        Some(ObservedChild(Box::new(child.clone())))
    }

    fn config(&self) -> String {
        self.scenario.config.to_string()
    }

    fn server_version(&self) -> String {
        self.scenario.server_version.clone()
    }

    fn now(&self) -> u64 {
        self.scenario.now.as_second().try_into().unwrap_or_default()
    }

    fn get(&self, target: &ObjectRef) -> Answer<Option<String>> {
        let objects = self.objects_of(&target.api_version, &target.kind)?;
        Ok(objects.into_iter().find(|object| self.is(object, target)).map(Value::to_string))
    }

    fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>, selector: &str) -> Answer<Vec<String>> {
        let selector = Selector::parse(selector)?;
        let only = self.namespace_or_default(namespace).filter(|namespace| *namespace != "*");
        let listed = self.objects_of(api_version, kind)?.into_iter().filter(|object| {
            let metadata = &object["metadata"];
            only.zip(metadata["namespace"].as_str()).is_none_or(|(only, found)| only == found)
                && selector.matches(&metadata["labels"])
        });
        Ok(listed.map(Value::to_string).collect())
    }

    fn dry_run(&self, manifests: &[String]) -> Answer<()> {
        let mut targets = manifests.iter().map(|text| reference(&serde_json::from_str(text).unwrap_or_default()));
        targets.try_for_each(|target| self.objects_of(&target.api_version, &target.kind).map(drop))
    }

    fn find_kind(&self, api_version: &str, kind: &str) -> Answer<Option<ServedKind>> {
        let found =
            self.scenario.kinds.iter().find(|(known, _)| known.api_version == api_version && known.kind == kind);
        Ok(found.map(|(known, namespaced)| ServedKind { plural: known.plural.clone(), namespaced: *namespaced }))
    }

    fn artifact(&self, reference: &str) -> Artifact {
        Artifact(Box::new(OpenImage::new(&self.scenario.images, reference, &self.reads)))
    }

    fn run_function(&self, image: &str, resource_list: &str) -> Answer<FunctionOutput> {
        self.reads.borrow_mut().functions.push((image.to_owned(), resource_list.to_owned()));
        let unknown = || Problem::new("UnknownImage", format!("the scenario has no function {image}"));
        self.scenario.functions.get(image).ok_or_else(unknown)?.0(resource_list)
    }

    fn http_get(&self, endpoint: &Endpoint) -> Answer<Response> {
        self.reads.borrow_mut().requests.push(endpoint.clone());
        self.scenario.canned.response(endpoint)
    }

    fn outcome_of(&self, key: &str) -> Answer<Option<ActionOutcome>> {
        self.scenario.canned.outcome(key)
    }

    fn repository(&self, url: &str) -> Repository {
        Repository::new(url, OpenRemote::new(&self.scenario.remotes, url, &self.reads))
    }
}

impl HostChild for LiveChild {
    fn reference(&self) -> ObjectRef {
        reference(&self.object)
    }

    fn object(&self) -> String {
        self.object.to_string()
    }

    fn readiness(&self) -> Readiness {
        self.readiness.clone()
    }

    fn created_at_generation(&self) -> Option<u64> {
        self.created_at_generation
    }
}

pub(super) fn reference(object: &Value) -> ObjectRef {
    let [api_version, kind, name] = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
        .map(|text| text.as_str().unwrap_or_default());
    let namespace = object["metadata"]["namespace"].as_str().map(String::from);
    ObjectRef { namespace, ..ObjectRef::new(api_version, kind, name) }
}

fn order(object: &Value) -> impl Ord + use<> {
    let ObjectRef { api_version, kind, namespace, name } = reference(object);
    (group(&api_version).to_owned(), kind, namespace, name)
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
