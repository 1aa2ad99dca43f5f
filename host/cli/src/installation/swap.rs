//! An installation as the operator sees it: the review, the question and the result.

use std::time::Duration;

use anyhow::Result;
use rehook_api::Plugin;
use rehook_install::{Installation, plan::Plan};

use super::{driver, review};
use crate::{
    cluster::{Cluster, kinds},
    console::{self, Console},
};

pub struct Swap<'a> {
    pub cluster: &'a Cluster,
    pub console: Console,
    pub new: &'a Installation,
}

impl Swap<'_> {
    /// Shows the installation, asks unless `yes`, applies it and sees it through.
    pub async fn run(&self, live: Option<&Plugin>, yes: bool, timeout: Duration) -> Result<()> {
        let Self { cluster, console, new } = *self;
        let plan = driver(cluster, console).checked_plan(live, new).await?;
        console.say(review::summary(new, live, &plan));
        if !yes {
            console::confirm(&format!("Install {} with these rights?", new.name))?;
        }
        self.apply(live, &plan, timeout).await
    }

    pub async fn apply(&self, live: Option<&Plugin>, plan: &Plan, timeout: Duration) -> Result<()> {
        let Self { cluster, console, new } = *self;
        driver(cluster, console).install(plan, live, new, timeout).await?;
        print_plugin(cluster, console, &new.name).await
    }
}

/// Under `-o`, a command that changes a Plugin ends by printing it.
pub async fn print_plugin(cluster: &Cluster, console: Console, name: &str) -> Result<()> {
    match console.format {
        Some(_) => console.print_objects(cluster.get(&kinds::PLUGIN, "", name).await?.as_slice()),
        None => Ok(()),
    }
}
