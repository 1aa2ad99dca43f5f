//! `rehook:plugin/http`.

use rehook_core::Problem;
use rehook_sandbox::{Answer, ChildPosition, State, abi::http as abi};
use wasmtime::{
    Result,
    component::{Linker, Resource},
};

use super::{
    reads::{Get, GetValue},
    request::{Method, Request},
};
use crate::binding::{HasImports, Imports};

type This = Resource<abi::Request>;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    abi::add_to_linker::<_, HasImports>(linker, |state| Imports(state))
}

impl Imports<'_> {
    fn request(&mut self, this: &This) -> Result<&mut Request> {
        self.0.handle(this)
    }

    /// Each copy counts against the output limit.
    pub(crate) fn copy_request(&mut self, this: &This) -> Result<Request> {
        let request = self.request(this)?.clone();
        let (url, headers) = self.0.accept((request.url, request.headers))?;
        Ok(Request { url, headers, ..request })
    }
}

impl abi::Host for Imports<'_> {}

impl abi::HostRequest for Imports<'_> {
    fn new(&mut self, url: String) -> Result<This> {
        let request = Request { url: self.0.accept(url)?, ..Request::default() };
        self.0.new_handle(request)
    }

    fn add_header(&mut self, this: This, name: String, value: String) -> Result<()> {
        let header = self.0.accept((name, value))?;
        self.request(&this).map(|request| request.headers.push(header))
    }

    fn log_in_with(&mut self, this: This, secret: String, how: abi::Login) -> Result<()> {
        let how = match how {
            abi::Login::Bearer => Method::Bearer,
            abi::Login::Basic => Method::Basic,
            abi::Login::Header(name) => Method::Header(self.0.accept(name)?),
            abi::Login::ClientCertificate => Method::ClientCertificate,
            abi::Login::ClientCredentials => Method::ClientCredentials,
            abi::Login::Anonymous => Method::Anonymous,
        };
        let login = (self.0.accept(secret)?, how);
        self.request(&this).map(|request| request.login = Some(login))
    }

    fn refresh_every(&mut self, this: This, seconds: u32) -> Result<()> {
        self.request(&this).map(|request| request.refresh_seconds = Some(seconds))
    }

    fn get(&mut self, this: This) -> Answer<abi::Response> {
        let read = Get(self.copy_request(&this)?);
        Ok(self.0.read(&read)?.map(|it| abi::Response {
            status: it.status,
            headers: it.headers.clone().into_iter().collect(),
            body: it.body.0.to_vec(),
        }))
    }

    fn fill(
        &mut self,
        this: This,
        secret: Resource<ChildPosition>,
        key: String,
        pointer: Option<String>,
    ) -> Result<()> {
        let (key, pointer) = self.0.accept((key, pointer))?;
        let read = GetValue { request: self.copy_request(&this)?, pointer };
        let value = self.0.read(&read)?.map_err(Problem::from);
        self.0.fill_secret(&secret, &key, value.as_ref().map(|value| &*value.0.0).map_err(Problem::clone))
    }

    fn drop(&mut self, this: This) -> Result<()> {
        self.0.drop_handle::<Request, _>(this)
    }
}
