use serde_json::json;

use super::*;

fn schema() -> Value {
    json!({"type": "object", "required": ["image"], "properties": {
        "image": {"type": "string", "minLength": 1},
        "replicas": {"type": "integer", "default": 1, "minimum": 0, "maximum": 10, "exclusiveMaximum": true},
        "port": {"x-kubernetes-int-or-string": true},
        "note": {"type": "string", "nullable": true},
        "env": {"type": "object", "additionalProperties": {"type": "string"}},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "steps": {"type": "array", "maxItems": 1, "items": {"type": "object", "properties": {
            "mode": {"type": "string", "enum": ["a", "b"], "default": "a"}}}},
    }})
}

#[test]
fn defaults_replace_absent_and_null_fields_at_any_depth() {
    let mut value = json!({"replicas": null, "note": null, "env": null, "steps": [{}]});
    apply_defaults(&schema(), &mut value);
    assert_eq!(value, json!({"replicas": 1, "note": null, "steps": [{"mode": "a"}]}));
}

#[test]
fn a_fitting_value_passes() {
    let value = json!({"image": "x", "replicas": 0, "port": "http", "note": null, "extra": {"any": [1]}});
    assert_eq!(validate(&schema(), &value, "spec"), Ok(()));
    let object = json!({"apiVersion": "a/v1", "kind": "A", "metadata": {"name": "a"}, "image": "x", "port": 80});
    assert_eq!(validate_resource(&schema(), &object), Ok(()));
}

#[test]
fn each_fault_is_named_by_its_path() {
    assert_eq!(validate(&schema(), &json!({}), "spec").unwrap_err(), "spec.image is required");
    for (field, bad, fault) in [
        ("image", json!(""), "spec.image must have at least 1 characters"),
        ("image", json!(null), "spec.image must be of type string, not null"),
        ("replicas", json!(1.5), "spec.replicas must be of type integer, not number"),
        ("replicas", json!(-1), "spec.replicas must be at least 0"),
        ("replicas", json!(10), "spec.replicas must be less than 10"),
        ("port", json!(true), "spec.port must be of type integer or string, not boolean"),
        ("env", json!({"A": 1}), "spec.env.A must be of type string, not integer (put it in quotes)"),
        ("steps", json!([{"mode": "c"}]), r#"spec.steps[0].mode must be one of "a", "b""#),
        ("steps", json!([{"mod": "a"}]), "spec.steps[0].mod is an unknown field (known: mode)"),
        ("steps", json!([{}, {}]), "spec.steps must have at most 1 items"),
    ] {
        let mut value = json!({"image": "x"});
        value[field] = bad;
        assert_eq!(validate(&schema(), &value, "spec").unwrap_err(), fault);
    }
}

/// Each row has a schema, a value that fits it, one that does not, and the fault.
fn assert_enforced<const N: usize>(rows: [(Value, Value, Value, &str); N]) {
    for (schema, good, bad, fault) in rows {
        assert_eq!(validate(&schema, &good, "x"), Ok(()), "{schema}");
        assert_eq!(validate(&schema, &bad, "x"), Err(fault.to_owned()), "{schema}");
    }
}

#[test]
fn patterns_mean_what_they_mean_in_go() {
    for (pattern, good, bad) in [
        ("^[a-z]+$", "abc", "aBc"),
        ("b", "abc", "ac"),
        (r"^\d\w\s$", "1a ", "١a "),
        (r"^[\w-.]+$", "a-b.c", "é"),
        (r"^[^\D]$", "1", "a"),
        (r"a\b", "aé", "ab"),
        (r"^\Qa.b\E+$", "a.bb", "axb"),
        (r"^{a}x{,2}y{2}$", "{a}x{,2}yy", "{a}xyy"),
        (r"^[][a&&~~+--]+$", "][&~,", "b"),
        (r"^\<\/\101\x41\x{41}\a$", "</AAA\x07", "/AAA"),
        (r"^[[:alpha:]]\p{Greek}\p{^L}\pL$", "aα1é", "aαbé"),
        (r"(?i)^(?P<n>a)\z", "A", "Ab"),
        ("^(a+)+$", "aa", &format!("{}b", "a".repeat(200))),
    ] {
        let fault = format!("x must match the pattern {pattern}");
        assert_enforced([(json!({"pattern": pattern}), json!(good), json!(bad), &fault)]);
    }
}

#[test]
fn long_repeats_of_unicode_classes_are_checked() {
    let tag = json!({"pattern": r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$"});
    let chinese: String = ('一'..).step_by(7).take(256).collect();
    for (schema, good, bad) in [
        (tag.clone(), "prod", "a!"),
        (tag.clone(), &chinese, &format!("{chinese}a")),
        (json!({"pattern": r"^\p{L}{1,1000}$"}), "Größe", "a1z"),
        (json!({"pattern": r"^(\p{Lu}|\d){2,700}\p{Greek}?$"}), "É1", "Éé"),
    ] {
        let fault = format!("x must match the pattern {}", schema["pattern"].as_str().unwrap());
        assert_enforced([(schema, json!(good), json!(bad), &fault)]);
    }
    let fields = || (0..40).map(|number| number.to_string());
    let schema = json!({"properties": Value::from_iter(fields().map(|name| (name, tag.clone())))});
    assert_eq!(validate(&schema, &Value::from_iter(fields().map(|name| (name, "x"))), "x"), Ok(()));
}

#[test]
fn formats_are_those_of_the_api_server() {
    for (format, good, bad) in [
        ("bsonobjectid", "507f1f77bcf86cd799439011", "507f"),
        ("byte", "aGk=", "aGk"),
        ("cidr", "10.0.0.0/8", "10.0.0.0/33"),
        ("cidr", "fd00::/64", "fd00::"),
        ("creditcard", "4111 1111 1111 1111", "4111 1111 1111 1112"),
        ("date", "2024-02-29", "2023-02-29"),
        ("date-time", "2024-01-02T03:04:05.6+01:00", "2024-01-02T03:04:05"),
        ("date-time", "2024-01-02t03:04:05z", "2024-01-02T24:04:05Z"),
        ("duration", "1h30m", "soon"),
        ("duration", "3 days", "3"),
        ("email", "Ann <ann@example.com>", "ann"),
        ("hexcolor", "#fff", "#ffff"),
        ("hostname", "a-1.example.com", "a b"),
        ("ipv4", "010.0.0.1", "10.0.0.256"),
        ("ipv6", "::1", "10.0.0.1"),
        ("isbn", "0-321-75104-3", "0-321-75104-4"),
        ("isbn10", "080442957X", "978-0321751041"),
        ("isbn13", "978-0321751041", "978-0321751042"),
        ("mac", "00:00:5e:00:53:01", "00:00:5e"),
        ("rgbcolor", "rgb(0, 128, 255)", "rgb(0, 128, 256)"),
        ("ssn", "123-45-6789", "123-45"),
        ("uri", "https://example.com/a b", "example.com"),
        ("uri", "/path", "http://a b/"),
        ("uuid", "123E4567e89b12d3a456426614174000", "123"),
        ("uuid3", "123e4567-e89b-32d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
        ("uuid4", "123e4567-e89b-42d3-a456-426614174000", "123e4567-e89b-42d3-c456-426614174000"),
        ("uuid5", "123e4567-e89b-52d3-a456-426614174000", "123e4567-e89b-42d3-a456-426614174000"),
    ] {
        let fault = format!("x must have the format {format}");
        assert_enforced([(json!({"format": format}), json!(good), json!(bad), &fault)]);
    }
    assert!(validate(&json!({"format": "datetime"}), &json!("now"), "x").is_err());
    for ignored in ["uint32", "password", "time", "regex", "json-pointer"] {
        assert_eq!(validate(&json!({"format": ignored}), &json!("("), "x"), Ok(()));
    }
}

#[test]
fn junctors_are_enforced() {
    let either = json!({"type": "object", "properties": {"a": {}, "b": {}},
        "oneOf": [{"required": ["a"]}, {"required": ["b"]}]});
    let none = "x must fit exactly one schema of oneOf, but fits none (x.a is required, or x.b is required)";
    let both = "x must fit exactly one schema of oneOf, but fits oneOf[0] and oneOf[1]";
    let any = "x must fit a schema of anyOf (x must be at most 1, or x must be at least 5)";
    let conditional = json!({"if": {"minimum": 5}, "then": {"const": 7}});
    assert_enforced([
        (either.clone(), json!({"a": 1}), json!({}), none),
        (either, json!({"b": 1}), json!({"a": 1, "b": 1}), both),
        (json!({"anyOf": [{"maximum": 1}, {"minimum": 5}]}), json!(5), json!(3), any),
        (json!({"allOf": [{"minimum": 1}, {"maximum": 2}]}), json!(2), json!(3), "x must be at most 2"),
        (json!({"not": {"enum": [1]}}), json!(2), json!(1), "x must not fit the schema under `not`"),
        (conditional, json!(1), json!(6), "x must be 7"),
    ]);
}

#[test]
fn numbers_and_lists_are_checked_in_both_dialects() {
    let map = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"]});
    let tuple = json!({"prefixItems": [{"type": "string"}], "items": {"minimum": 1}});
    let nullable = json!({"type": "string", "nullable": true, "allOf": [{"enum": ["a"]}]});
    let repeats = "x[1] is a duplicate of x[0]";
    assert_enforced([
        (json!({"exclusiveMinimum": 0}), json!(1), json!(0), "x must be more than 0"),
        (json!({"minimum": 0, "exclusiveMinimum": true}), json!(1), json!(0), "x must be more than 0"),
        (json!({"maximum": 2, "exclusiveMaximum": false}), json!(2), json!(3), "x must be at most 2"),
        (json!({"multipleOf": 5}), json!(10), json!(11), "x must be a multiple of 5"),
        (json!({"items": {"multipleOf": 0.1}}), json!([0.3]), json!([0.3, 0.35]), "x[1] must be a multiple of 0.1"),
        (json!({"uniqueItems": true}), json!([1, 2]), json!([1, 1]), repeats),
        (json!({"x-kubernetes-list-type": "set"}), json!([1, 2]), json!([1, 1]), repeats),
        (map, json!([{"k": 1}, {"k": 2}]), json!([{"k": 1}, {"k": 1, "v": 2}]), "x[1] has the same k as x[0]"),
        (tuple, json!(["a", 1]), json!(["a", 0]), "x[1] must be at least 1"),
        (nullable, json!(null), json!("b"), r#"x must be one of "a""#),
    ]);
}

#[test]
fn references_are_followed_within_the_schema_only() {
    let tree = json!({"$ref": "#/$defs/node", "$defs": {"node": {"type": "object", "properties": {
        "size": {"minimum": 1}, "next": {"$ref": "#/$defs/node"}}}}});
    let good = json!({"next": {"next": {"size": 1}}});
    assert_enforced([
        (tree.clone(), good.clone(), json!({"next": {"size": 0}}), "x.next.size must be at least 1"),
        (tree, good, json!({"next": {"sise": 1}}), "x.next.sise is an unknown field (known: next, size)"),
    ]);
    for target in ["other.json", "#/$defs/missing"] {
        let fault = validate(&json!({"$ref": target}), &json!(1), "x").unwrap_err();
        assert_eq!(fault, format!("x cannot be checked: the $ref {target} names no part of this schema"));
    }
}

#[test]
fn a_field_is_known_if_any_branch_lists_it() {
    let branches = json!({"type": "object", "properties": {"a": {"type": "object", "properties": {"p": {}, "q": {}}}},
        "allOf": [{"properties": {"a": {"properties": {"p": {"minimum": 1}}}, "b": {}}}]});
    let closed = json!({"properties": {"a": {}}, "additionalProperties": false});
    let prefixed = json!({"type": "object", "patternProperties": {"^x-": {"minimum": 1}}});
    assert_enforced([
        (branches, json!({"a": {"p": 1, "q": 1}, "b": 1}), json!({"c": 1}), "x.c is an unknown field (known: a, b)"),
        (closed, json!({"a": 1}), json!({"b": 1}), "x.b is an unknown field (known: a)"),
        (prefixed, json!({"x-a": 1}), json!({"x-a": 0}), "x.x-a must be at least 1"),
    ]);
}

#[test]
fn a_field_may_have_any_name() {
    for name in ["a/b~0", "%41 #é", "$ref", "$id", ""] {
        let (schema, fault) = (json!({"properties": {name: {"minimum": 1}}}), format!("x.{name} must be at least 1"));
        assert_enforced([(schema, json!({name: 1}), json!({name: 0}), &fault)]);
    }
}

#[test]
fn a_resource_is_held_to_the_schema_of_its_name() {
    let schema = json!({"type": "object", "properties": {
        "metadata": {"type": "object", "properties": {"name": {"type": "string", "pattern": "^a"}}}}});
    let named = |name| validate_resource(&schema, &json!({"kind": "A", "metadata": {"name": name, "labels": {}}}));
    assert_eq!(named("ab"), Ok(()));
    assert_eq!(named("b").unwrap_err(), "metadata.name must match the pattern ^a");
}

#[test]
fn a_schema_that_cannot_be_checked_in_bounded_time_is_refused() {
    let level = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
    let mut doubling: Vec<Value> = (1..40).map(|n| json!({"allOf": [level(n), level(n)]})).collect();
    doubling.push(json!({}));
    let wide = json!({"items": {"allOf": vec![json!({"minimum": 1}); 1000]}});
    for (schema, value, cause) in [
        (json!({"$ref": "#/$defs/0", "$defs": doubling}), json!(1), "too complex"),
        (wide, json!(vec![0; 1000]), "too complex"),
        (json!({"$ref": "#"}), json!(1), "levels deep"),
        (json!({"pattern": "((a{1000}){1000}){1000}"}), json!("a"), "too complex"),
        (json!({"pattern": "[ab]{1000}c"}), json!("a".repeat(1 << 20)), "too complex"),
        (json!({"pattern": "(?=a)"}), json!("a"), "the pattern (?=a) is not RE2"),
    ] {
        let fault = validate(&schema, &value, "x").unwrap_err();
        assert!(fault.starts_with("x cannot be checked: ") && fault.contains(cause), "{fault} should say {cause}");
    }
}
