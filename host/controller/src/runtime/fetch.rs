//! The network reads that hooks can ask for, made with the plugin's own Secrets and within its grants.

use std::sync::Arc;

use rehook_core::{
    Problem,
    git::{GitRemote, Login, ObjectQuery, Objects, Refs},
    krm::FunctionOutput,
    object::{ObjectId, secret, text_at},
    policy::grants::Grants,
    ports::{ArtifactQuery, ArtifactRequest, Sources},
    push::Push,
    reason,
};

use super::functions::{Chain, FunctionCall};
use crate::{
    Api,
    revision::{pull_secret, secrets},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// Every pull secret has its namespace.
    Artifact {
        query: ArtifactQuery,
        limit_mib: u32,
    },
    GitRefs(GitAccess),
    GitObjects(GitAccess, ObjectQuery),
    Function(FunctionCall),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitAccess {
    pub url: String,
    /// With its resource version, so that no answer outlives the login that it was had with.
    pub secret: Option<(ObjectId, String)>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    Bytes(Option<Arc<[u8]>>),
    Refs(Arc<Refs>),
    Objects(Arc<Objects>),
    Output(Arc<FunctionOutput>),
}

impl Question {
    pub fn is_immutable(&self) -> bool {
        matches!(self, Self::Artifact { query, .. } if query.reference.contains('@'))
            || matches!(self, Self::GitObjects(..) | Self::Function(_))
    }
}

pub struct Fetcher {
    pub plugin: String,
    pub api: Api,
    pub sources: Arc<dyn Sources>,
    pub grants: Grants,
    pub functions: Chain,
}

impl Fetcher {
    pub async fn fetch(&self, question: &Question) -> Result<Content, Problem> {
        match question {
            Question::Artifact { query, limit_mib } => self.artifact(query.clone(), *limit_mib).await,
            Question::GitObjects(access, query) => {
                Ok(Content::Objects(self.sources.git_objects(self.remote(access).await?, query.clone()).await?.into()))
            }
            Question::Function(call) => Ok(Content::Output(self.functions.run(call).await?.into())),
            Question::GitRefs(access) => {
                Ok(Content::Refs(self.sources.git_refs(self.remote(access).await?).await?.into()))
            }
        }
    }

    pub async fn push(&self, access: &GitAccess, push: Push) -> Result<bool, Problem> {
        self.sources.git_push(self.remote(access).await?, push).await
    }

    async fn artifact(&self, query: ArtifactQuery, limit_mib: u32) -> Result<Content, Problem> {
        let ArtifactQuery { reference, pull_secrets, cached_only, part, .. } = query;
        let mut docker_configs = Vec::new();
        for (namespace, name) in pull_secrets {
            docker_configs.push(pull_secret(&self.api, &namespace.unwrap_or_default(), &name).await?);
        }
        let registries = self.grants.registries.clone();
        let request = ArtifactRequest {
            plugin: self.plugin.clone(),
            reference,
            part,
            cached_only,
            docker_configs,
            registries,
            limit_mib,
        };
        Ok(Content::Bytes(self.sources.artifact(request).await?.map(Arc::from)))
    }

    async fn remote(&self, access: &GitAccess) -> Result<GitRemote, Problem> {
        let mut remote = GitRemote {
            plugin: self.plugin.clone(),
            url: access.url.clone(),
            login: None,
            hosts: self.grants.git_hosts.clone(),
        };
        if let Some((id, _)) = &access.secret {
            let found = self.api.get(&secrets(), &id.namespace, &id.name).await;
            let found =
                found.map_err(|error| error.problem(id, reason::UNAVAILABLE))?.ok_or_else(|| missing_login(id))?;
            let entries = found["data"].as_object().into_iter().flatten();
            remote.login = Some(Login {
                name: format!("{}/{}", id.namespace, id.name),
                secret_type: text_at(&found, "/type").to_owned(),
                data: entries.filter_map(|(key, value)| Some((key.clone(), secret::decode(value)?))).collect(),
            });
        }
        Ok(remote)
    }
}

pub fn missing_login(secret: &ObjectId) -> Problem {
    Problem::new(reason::LOGIN_REFUSED, format!("{secret} does not exist; create it, or name another"))
}
