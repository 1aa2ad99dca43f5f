//! The kind Database.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{SUPERUSER, client::Login, expect_ready, manifest, patch, rotate};
use crate::stage::Stage;

const OWNER: Login = Login { secret: "orders-owner", key: "uri" };
/// It must stay text in SQL, in psql and in a URI.
const NAME: &str = r#"o'r"d; \q :x/@?é"#;
const COUNT: &str = "SELECT (SELECT count(*) FROM pg_database WHERE datname LIKE 'o''r%'), \
                     (SELECT count(*) FROM pg_roles WHERE rolname LIKE 'o''r%')";

pub fn serve(stage: &mut Stage) -> Result<()> {
    let orders = manifest("Database", "orders", json!({ "postgres": "shop", "name": NAME, "repairSeconds": 5 }));
    stage.apply(&orders)?;
    expect_ready(stage, "database/orders")?;
    OWNER.run(stage, "CREATE TABLE orders AS SELECT 'first' AS item")?;
    OWNER.expect(stage, "the role owns its database", "SELECT current_user = current_database()", "t")?;
    repair(stage)?;
    rotate(stage, OWNER)?;
    refuse_what_is_taken(stage)?;

    stage.show(&["kubectl", "delete", "database/orders"])?;
    SUPERUSER.expect(stage, "by default, the database and the role stay", COUNT, "1|1")?;
    stage.apply(&orders)?;
    OWNER.expect(stage, "a Database of the same name takes them back", "TABLE orders", "first")?;
    patch(stage, "database/orders", json!({ "onDelete": "Drop" }))?;
    stage.show(&["kubectl", "delete", "database/orders"])?;
    SUPERUSER.expect(stage, "when asked, both are dropped", COUNT, "0|0")
}

fn repair(stage: &mut Stage) -> Result<()> {
    let name = format!("\"{}\"", NAME.replace('"', "\"\""));
    let drift = format!("ALTER ROLE {name} NOLOGIN CREATEDB PASSWORD 'other'; ALTER DATABASE {name} OWNER TO postgres");
    SUPERUSER.run(stage, &drift)?;
    let state = "SELECT rolcreatedb, datdba = pg_roles.oid FROM pg_roles, pg_database \
                 WHERE rolname = current_user AND datname = current_database()";
    OWNER.expect(stage, "a changed password, login, right and owner are put back", state, "f|t")
}

fn refuse_what_is_taken(stage: &mut Stage) -> Result<()> {
    stage.apply(&manifest("Database", "twin", json!({ "postgres": "shop", "name": NAME, "onDelete": "Drop" })))?;
    stage.expect("a second Database of that name is refused, with the cause", "database/twin", |twin| {
        twin["status"]["conditions"].to_string().contains("is not this Database's")
    })?;
    stage.show(&["kubectl", "delete", "database/twin"])?;
    ensure!(OWNER.run(stage, "TABLE orders")? == "first", "the second Database has changed the first one's data");
    println!("ok: its deletion drops nothing");
    Ok(())
}
