//! Committed files that are made from the source must not be stale. With `OMIKIN_REGENERATE` set,
//! these tests rewrite them.

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn assert_current(file: &str, fresh: &[u8]) {
    let path = Path::new(ROOT).join(file);
    if std::env::var_os("OMIKIN_REGENERATE").is_some() {
        std::fs::write(&path, fresh).unwrap();
    }
    let committed = std::fs::read(&path).unwrap();
    assert!(committed == fresh, "{file} is stale: run this test with OMIKIN_REGENERATE=1");
}

#[test]
fn the_header_is_current() {
    assert_current("include/omikin.h", include_bytes!(concat!(env!("OUT_DIR"), "/omikin.h")));
}

#[test]
fn the_options_page_is_current() {
    let printed = Command::new(env!("CARGO_BIN_EXE_omikin")).arg("options").output().unwrap();
    assert_current("docs/options.md", &printed.stdout);
}
