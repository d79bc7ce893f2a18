//! The published JSON Schema.

use std::{env, fs};

use turncoat_core::{Team, file};

use crate::loading::EVERY_KEY;
use crate::{SUPPORT, data};

#[test]
fn the_committed_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../team.schema.json");
    let current = format!("{:#}\n", file::schema());
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(path, &current).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(current.lines()), "run this test with UPDATE_SCHEMA=1 to rewrite team.schema.json");
}

#[test]
fn the_schema_and_the_loader_agree() {
    let validator = jsonschema::validator_for(&file::schema()).unwrap();
    for (text, is_valid) in [
        (SUPPORT, true),
        (EVERY_KEY, true),
        ("{agents: {ann: }, tools: , state: , tasks: , harms: , guards: , servers: }", true),
        ("{agents: {ann: }, gaurds: []}", false),
        ("{agents: {ann: }, version: 2}", false),
        ("{agents: {ann: [pay]}}", false),
        ("{agents: {ann: }, tools: {pay: {effect: pay}}}", false),
        ("{agents: {ann: }, tools: {pay: }, guards: [{tool: pay, max_calls: -1}]}", false),
        ("{name: nobody}", false),
    ] {
        assert_eq!(Team::load(text).is_ok(), is_valid, "{text}");
        let verdict = validator.validate(&data(text)).map_err(|error| error.to_string());
        assert_eq!(verdict.is_ok(), is_valid, "{verdict:?} for {text}");
    }
}
