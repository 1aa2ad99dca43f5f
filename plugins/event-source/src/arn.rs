//! Amazon Resource Names.

use rehook_sdk::prelude::*;

use crate::source::invalid_spec;

pub struct Arn<'a> {
    pub partition: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    /// Reads the value of `spec.FIELD`, which must name a resource of `service`.
    pub fn parse(field: &str, text: &'a str, service: &str) -> Result<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, found, region, account, resource]
                if found == service && !partition.is_empty() && !resource.is_empty() =>
            {
                Ok(Self { partition, region, account, resource })
            }
            _ => Err(invalid_spec(format!(
                "spec.{field} is {text:?}; write it as arn:PARTITION:{service}:REGION:ACCOUNT:RESOURCE"
            ))),
        }
    }
}
