//! Configuration: definitions and compositions, with nothing to run.

use rehook_sdk::prelude::*;
use rehook_sdk_packages::{Content, Nothing, PackageKind, Packages, Retirement, Revision, Step};

struct Configuration;

impl PackageKind for Configuration {
    const KIND: &str = "Configuration";
    const PLURAL: &str = "configurations";
    const CONTENTS: &[Content] = &[Content::XRD, Content::COMPOSITION];

    type Spec = Nothing;
    type Meta = Nothing;
    type Status = Nothing;

    fn pre(_: &Revision<Self>, _: &mut Step) -> Result<Nothing> {
        Ok(Nothing {})
    }

    fn post(_: &Revision<Self>, _: &mut Step) -> Result {
        Ok(())
    }

    fn deactivate(_: &mut Retirement) {}
}

rehook_sdk::export!(Packages<Configuration>);
