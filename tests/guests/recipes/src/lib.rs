//! Each file is a plugin that docs/recipes.md or the README shows. The config's `recipe` chooses one.

mod attaching;
mod finalizers;
mod greeter;
mod lookups;
mod order;
mod secrets;
mod vault;

use rehook_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Config {
    #[serde(default)]
    recipe: Recipe,
    /// Read by the recipe `vault`.
    #[serde(rename = "address")]
    _address: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Recipe {
    Attaching,
    Finalizers,
    Greeter,
    Lookups,
    #[default]
    Order,
    Secrets,
    Vault,
}

macro_rules! choose {
    ($source:ident, $hook:ident($($argument:ident),+)) => {
        match $source.config::<Config>()?.recipe {
            Recipe::Attaching => attaching::Budgets::$hook($($argument),+),
            Recipe::Finalizers => finalizers::Store::$hook($($argument),+),
            Recipe::Greeter => greeter::Greeter::$hook($($argument),+),
            Recipe::Lookups => lookups::Mirror::$hook($($argument),+),
            Recipe::Order => order::Site::$hook($($argument),+),
            Recipe::Secrets => secrets::Login::$hook($($argument),+),
            Recipe::Vault => vault::Keyring::$hook($($argument),+),
        }
    };
}

impl Plugin for Recipe {
    fn describe(plugin: &mut Descriptor) -> Result {
        choose!(plugin, describe(plugin))?;
        // The last call sets the schema, and a recipe's own has no `recipe`.
        plugin.config::<Config>().map(drop)
    }

    fn reconcile(seen: &Observed, wanted: &mut Desired) -> Result {
        choose!(seen, reconcile(seen, wanted))
    }

    fn finalize(seen: &Observed, wanted: &mut Desired) -> Result {
        choose!(seen, finalize(seen, wanted))
    }
}

rehook_sdk::export!(Recipe);
