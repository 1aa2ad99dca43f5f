use std::sync::Arc;

use rehook_core::{Problem, object::ObjectId, policy::limits::Limits, reason};
use serde_json::{Value, json};

use crate::{
    capability::{Exchange, Read, Reader, Unanswered, parse},
    testing::EmptyCluster,
};

/// A page, and whether there is a login. `private` needs one, and `forbidden` is not granted.
struct Page(&'static str, bool);

impl Read for Page {
    type Answer = String;
    type Checked = ();
    const OPTIONS: &[&str] = &["login"];

    fn name(&self) -> &'static str {
        "page"
    }

    fn arguments(&self, _: &ObjectId) -> Value {
        json!({ "name": self.0, "login": self.1 })
    }

    fn describe(&self) -> String {
        format!("the page {}", self.0)
    }

    fn summarize(&self, _: &String) -> String {
        "found".into()
    }

    fn check(&self, _: &Reader) -> Result<(), Unanswered> {
        if self.0 == "forbidden" { Err(Problem::new(reason::NOT_GRANTED, "no").into()) } else { Ok(()) }
    }

    fn ask(&self, (): (), _: &Reader) -> Result<String, Unanswered> {
        match self {
            Self("private", false) => Err(Problem::new(reason::LOGIN_REFUSED, "no").into()),
            _ => Ok("live".into()),
        }
    }
}

fn reader() -> Reader {
    Reader::new(ObjectId::of(&json!({})), Arc::default(), Limits::default(), EmptyCluster)
}

/// The answer, or the reason why there is none.
fn read(reader: &Reader, name: &'static str, login: bool) -> String {
    reader.read(&Page(name, login)).unwrap().unwrap_or_else(|problem| problem.reason)
}

#[test]
fn a_canned_answer_needs_the_grant_and_a_recorded_one_had_it() {
    let any_page: Vec<Exchange> = parse(json!([{ "read": "page", "answer": "given" }])).unwrap();
    let canned = reader().replaying(&any_page, &[]);
    assert_eq!([read(&canned, "public", false), read(&canned, "forbidden", false)], ["given", reason::NOT_GRANTED]);
    assert_eq!(read(&reader().replaying(&[], &any_page), "forbidden", false), "given");
}

#[test]
fn options_are_recorded_only_where_they_change_the_answer() {
    let live = reader().recording();
    for (name, login) in [("private", false), ("private", true), ("public", true), ("public", true)] {
        read(&live, name, login);
    }
    let recorded: Value = live.take_log().exchanges.into_iter().map(|exchange| Value::Object(exchange.of)).collect();
    let private = |login| json!({ "name": "private", "login": login });
    assert_eq!(recorded, json!([private(false), private(true), { "name": "public" }]));
}

#[test]
fn a_refusal_is_traced_and_replayed() {
    let live = reader().recording();
    read(&live, "private", false);
    let log = live.take_log();
    assert_eq!(json!(log.traces), json!([{ "question": "the page private", "answer": reason::LOGIN_REFUSED }]));
    assert_eq!(read(&reader().replaying(&[], &log.exchanges), "private", true), reason::LOGIN_REFUSED);
}
