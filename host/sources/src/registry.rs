//! The distribution API of one repository, under one login.

use rehook_core::{Digest, Problem, reason};
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, AUTHORIZATION, HeaderValue, LINK},
};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Remote,
    auth::{Authorizations, Challenge},
    blocking,
    credentials::{self, Login},
    http::{Fetch, successful},
    network::{Addresses, Reach},
    options::mirrored,
    reference::{Repository, Version},
};

const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const MAX_PAGES: usize = 100;
const CATALOG: &str = "/v2/_catalog";
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

pub struct Registry<'a> {
    fetch: Fetch<'a>,
    authorizations: &'a Authorizations,
    /// Ends with `/v2/<repository>/`.
    base: Url,
    login: Login,
    scope: String,
    /// Stands for all that decides what this caller may see: the repository, the login and the grant's kind.
    pub viewer: Digest,
}

impl<'a> Registry<'a> {
    /// Reads through a mirror if there is one. `grant` is `None` when the operator chose the repository.
    pub fn reader(
        remote: &'a Remote,
        repository: &Repository,
        docker_configs: &[Vec<u8>],
        grant: Option<Vec<String>>,
    ) -> Result<Self, Problem> {
        let mirror = mirrored(&remote.mirrors, repository);
        let (addresses, reach) = match grant {
            None => (Addresses::Any, Reach::Anywhere),
            Some(hosts) => (
                Reach::Granted { hosts: hosts.clone(), mirror: None }.judge(&repository.registry)?,
                Reach::Granted { hosts, mirror: mirror.as_ref().map(|mirror| mirror.registry.clone()) },
            ),
        };
        let location = mirror.as_ref().unwrap_or(repository);
        Self::new(remote, repository, location, docker_configs, reach, addresses, "pull")
    }

    pub fn writer(remote: &'a Remote, repository: &Repository, docker_configs: &[Vec<u8>]) -> Result<Self, Problem> {
        Self::new(remote, repository, repository, docker_configs, Reach::Anywhere, Addresses::Any, "pull,push")
    }

    /// `location` is where the repository called `name` is really served. Only a login for that place is used.
    fn new(
        remote: &'a Remote,
        name: &Repository,
        location: &Repository,
        docker_configs: &[Vec<u8>],
        reach: Reach,
        addresses: Addresses,
        actions: &str,
    ) -> Result<Self, Problem> {
        let scheme = if remote.transport.is_plain(&location.registry) { "http" } else { "https" };
        let base = Url::parse(&format!("{scheme}://{}/v2/{}/", location.api_host(), location.path))
            .map_err(|error| Problem::new(reason::INVALID_REQUEST, format!("{location} makes no URL: {error}")))?;
        let login = credentials::find(docker_configs, location)?;
        Ok(Self {
            fetch: remote.transport.begin(reach),
            authorizations: &remote.authorizations,
            base,
            scope: format!("repository:{}:{actions}", location.path),
            viewer: hash(json!([name.to_string(), login, addresses == Addresses::Public])),
            login,
        })
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        Request::new(method, url)
    }

    /// Sends a request, logs in if the registry asks for that, and accepts only success.
    pub async fn send(&self, request: Request) -> Result<Response, Problem> {
        successful(self.exchange(request).await?)
    }

    async fn exchange(&self, mut request: Request) -> Result<Response, Problem> {
        // An upload may be pointed at another host, which gets no login.
        if request.url().origin() != self.base.origin() {
            return self.fetch.send(request).await;
        }
        let scope = if request.url().path() == CATALOG { "registry:catalog:*" } else { &self.scope };
        let key = hash(json!([self.base.as_str(), scope, self.login]));
        let (again, elsewhere) = (request.try_clone(), request.try_clone());
        request.headers_mut().extend(self.authorizations.get(&key).map(|known| (AUTHORIZATION, known.header)));
        let mut response = self.fetch.send(request).await?;
        // A host that a redirect led to may not say where the login goes.
        let is_own = |response: &Response| response.url().origin() == self.base.origin();
        if let (Some(challenge), Some(mut again)) = (challenge(&response).filter(|_| is_own(&response)), again)
            && let Some(authorization) = challenge.answer(&self.fetch, &self.login, scope).await?
        {
            again.headers_mut().insert(AUTHORIZATION, authorization.header.clone());
            self.authorizations.remember(key, authorization);
            response = self.fetch.send(again).await?;
        }
        match elsewhere.filter(|_| !is_own(&response)) {
            Some(request) => self.ask_anonymously(request, response).await,
            None => Ok(response),
        }
    }

    /// Answers the challenge of a host that a redirect led to, with a token that takes no login.
    async fn ask_anonymously(&self, mut request: Request, refusal: Response) -> Result<Response, Problem> {
        let Some(ref challenge @ Challenge::Bearer { ref scope, .. }) = challenge(&refusal) else { return Ok(refusal) };
        let scope = scope.as_ref().unwrap_or(&self.scope);
        let token = challenge.clone().answer(&self.fetch, &Login::Anonymous, scope).await?;
        request.headers_mut().extend(token.map(|token| (AUTHORIZATION, token.header)));
        *request.url_mut() = refusal.url().clone();
        self.fetch.send(request).await
    }

    /// A manifest or an index. Its digest is that of these bytes, whatever the headers say.
    pub async fn manifest(&self, version: &Version) -> Result<Vec<u8>, Problem> {
        let bytes = self.document(self.ask_for(&format!("manifests/{version}")).await?).await?;
        if let Version::Digest(digest) = version {
            digest.verify(&bytes, "the manifest that the registry sent")?;
        }
        Ok(bytes)
    }

    /// The index of manifests whose subject is `digest`, from the referrers API or else from its fallback tag.
    pub async fn referrers(&self, digest: &Digest) -> Result<Vec<u8>, Problem> {
        let response = self.ask_for(&format!("referrers/{digest}")).await?;
        // Registries that lack the API do not agree on how to say so.
        if matches!(response.status().as_u16(), 400 | 404..=406 | 410 | 501) {
            return self.manifest(&Version::Tag(format!("sha256-{}", digest.hex()))).await;
        }
        self.document(response).await
    }

    pub async fn tags(&self) -> Result<Vec<String>, Problem> {
        self.names(self.request(Method::GET, "tags/list").url().clone(), "tags").await
    }

    /// The repositories below this one, each by its path from here.
    pub async fn repositories(&self) -> Result<Vec<String>, Problem> {
        // Google's registries name them with the tags, and keep their catalog private.
        let children = self.names(self.request(Method::GET, "tags/list").url().clone(), "child").await;
        if let Some(children) = children.ok().filter(|children| !children.is_empty()) {
            return Ok(children);
        }
        let (mut catalog, prefix) = (self.base.clone(), self.base.path().trim_start_matches("/v2/"));
        catalog.set_path(CATALOG);
        let all = self.names(catalog, "repositories").await?;
        Ok(all.iter().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect())
    }

    /// A list in a field of each page, sorted.
    async fn names(&self, mut url: Url, field: &str) -> Result<Vec<String>, Problem> {
        let mut names = Vec::new();
        for _ in 0..MAX_PAGES {
            let response = self.send(Request::new(Method::GET, url.clone())).await?;
            let link =
                response.headers().get(LINK).and_then(|link| link.to_str().ok()?.strip_prefix('<')?.split_once('>'));
            let next =
                link.and_then(|(target, _)| url.join(target).ok()).and_then(|next| next.query().map(str::to_owned));
            let page: Value = serde_json::from_slice(&self.document(response).await?)
                .map_err(|_| Problem::new(reason::INVALID_ARTIFACT, "the registry sent no list; check its address"))?;
            names.extend(page[field].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned));
            if next.is_none() {
                names.sort();
                return Ok(names);
            }
            url.set_query(next.as_deref());
        }
        Err(Problem::new(
            reason::LIMIT_EXCEEDED,
            format!("the list has over {MAX_PAGES} pages; name a smaller repository"),
        ))
    }

    async fn ask_for(&self, path: &str) -> Result<Response, Problem> {
        let mut request = self.request(Method::GET, path);
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static(MANIFEST_TYPES));
        self.exchange(request).await
    }

    async fn document(&self, response: Response) -> Result<Vec<u8>, Problem> {
        self.fetch.read(successful(response)?, MAX_MANIFEST_BYTES).await?.ok_or_else(|| {
            let message = format!("the manifest is larger than {} MiB; check the image", MAX_MANIFEST_BYTES >> 20);
            Problem::new(reason::LIMIT_EXCEEDED, message)
        })
    }

    /// Reads no more than the `size` that the manifest gave.
    pub async fn blob(&self, digest: &Digest, size: u64) -> Result<Vec<u8>, Problem> {
        let response = self.send(self.request(Method::GET, &format!("blobs/{digest}"))).await?;
        let bytes = self.fetch.read(response, size).await?.ok_or_else(|| {
            let message =
                format!("the layer {digest} is longer than the {size} bytes that its manifest says; push it again");
            Problem::new(reason::DIGEST_MISMATCH, message)
        })?;
        let digest = digest.clone();
        blocking(move || digest.verify(&bytes, "the layer that the registry sent").map(|()| bytes)).await
    }
}

fn challenge(response: &Response) -> Option<Challenge> {
    Challenge::of(response.headers()).filter(|_| response.status() == StatusCode::UNAUTHORIZED)
}

fn hash(parts: serde_json::Value) -> Digest {
    Digest::of(parts.to_string().as_bytes())
}
