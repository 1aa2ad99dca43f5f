//! What `convert` is given.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Failure, Observed, Result, host::AnyConversion, json::parse};

/// One object on its way to or from the hub, which is the version that its [`Crd`](crate::Crd) was made with.
pub struct Conversion<'a> {
    /// The object. Change it in place: whatever is left alone carries over. The host sets its `apiVersion`.
    pub object: Value,
    from: String,
    seen: &'a Observed<'a>,
    host: &'a AnyConversion<'a>,
}

impl<'a> Conversion<'a> {
    pub(crate) fn run(
        hook: fn(&mut Conversion) -> Result,
        seen: &'a Observed<'a>,
        host: &'a AnyConversion<'a>,
    ) -> Result<Value> {
        let object: Value = seen.parent()?;
        let from = version(object["apiVersion"].as_str().unwrap_or_default());
        let mut conversion = Self { object, from, seen, host };
        hook(&mut conversion).map(|()| conversion.object)
    }

    /// The version that the object has, such as `v1alpha1`.
    pub fn from(&self) -> &str {
        &self.from
    }

    /// The version that is wanted.
    pub fn to(&self) -> String {
        version(&self.host.api_version())
    }

    /// The Plugin's `spec.config`.
    pub fn config<T: DeserializeOwned>(&self) -> Result<T> {
        self.seen.config()
    }

    /// Converts the spec between the types of `version` and of the hub, if the object goes from or to that version.
    pub fn spec<Spoke: Serialize + DeserializeOwned, Hub: Serialize + DeserializeOwned>(
        &mut self,
        version: &str,
        to_hub: impl FnOnce(Spoke) -> Hub,
        from_hub: impl FnOnce(Hub) -> Spoke,
    ) -> Result {
        self.part("spec", version, to_hub, from_hub)
    }

    /// As [`Self::spec`], for the status. The fields that the host writes carry over.
    pub fn status<Spoke: Serialize + DeserializeOwned, Hub: Serialize + DeserializeOwned>(
        &mut self,
        version: &str,
        to_hub: impl FnOnce(Spoke) -> Hub,
        from_hub: impl FnOnce(Hub) -> Spoke,
    ) -> Result {
        let before = self.object["status"].as_object().cloned().unwrap_or_default();
        let (hosts, own): (Vec<_>, Vec<_>) =
            before.into_iter().partition(|(name, _)| name == "conditions" || name == "observedGeneration");
        // The hook has yet to set a status.
        if own.is_empty() {
            return Ok(());
        }
        self.part("status", version, to_hub, from_hub)?;
        hosts.into_iter().for_each(|(name, value)| self.object["status"][name] = value);
        Ok(())
    }

    /// Says that a field such as `spec.legacy` or `spec.ports[].legacy` is meant to have no place in the hub.
    /// The host keeps it either way, but a rehearsal takes it for an oversight without this.
    pub fn keep(&mut self, field: &str) {
        self.host.keep(field);
    }

    fn part<Spoke: Serialize + DeserializeOwned, Hub: Serialize + DeserializeOwned>(
        &mut self,
        part: &str,
        version: &str,
        to_hub: impl FnOnce(Spoke) -> Hub,
        from_hub: impl FnOnce(Hub) -> Spoke,
    ) -> Result {
        let (is_from, is_to) = (self.from == version, self.to() == version);
        let converted = match self.object.get_mut(part).filter(|value| !value.is_null()) {
            Some(value) if is_from => retype(value, to_hub),
            Some(value) if is_to => retype(value, from_hub),
            _ => Ok(()),
        };
        converted.map_err(|cause| Failure::permanent("InvalidObject", format!("{part}: {cause}")))
    }
}

fn retype<A: DeserializeOwned, B: Serialize>(value: &mut Value, convert: impl FnOnce(A) -> B) -> Result<(), String> {
    *value = serde_json::to_value(convert(parse(&value.to_string())?)).map_err(|error| error.to_string())?;
    Ok(())
}

fn version(api_version: &str) -> String {
    api_version.rsplit('/').next().unwrap_or_default().to_owned()
}
