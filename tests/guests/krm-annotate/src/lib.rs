//! A KRM function that annotates each item of a ResourceList with `example.com/ran-in: wasm`.
//!
//! With `functionConfig.data.do` set to `fail`, `trap`, `spin` or `hoard`, it does that instead.

#![cfg(target_arch = "wasm32")]

use std::hint::black_box;

use serde_json::Value;

wit_bindgen::generate!({ path: "../../../wit", world: "krm-function" });

struct Annotate;

impl Guest for Annotate {
    fn run(resource_list: String) -> Result<String, String> {
        let mut list: Value = serde_saphyr::from_str(&resource_list).map_err(|error| format!("not YAML: {error}"))?;
        match list["functionConfig"]["data"]["do"].as_str() {
            Some("fail") => return Err("told to fail".into()),
            Some("trap") => panic!("told to trap"),
            Some("spin") => while black_box(true) {},
            Some("hoard") => drop(black_box(Vec::<u8>::with_capacity(1 << 30))),
            _ => {}
        }
        for item in list["items"].as_array_mut().ok_or("the list has no items")? {
            item["metadata"]["annotations"]["example.com/ran-in"] = "wasm".into();
        }
        Ok(list.to_string())
    }
}

export!(Annotate);
