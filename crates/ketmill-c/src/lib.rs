//! The C interface, from which `include/ketmill.h` is generated. That states what a caller must ensure.

#![allow(unsafe_code)]
#![expect(
    unsafe_op_in_unsafe_fn,
    reason = "each unsafe function only passes its caller's promises on to `boundary`"
)]

mod boundary;
mod devices;
mod gates;
mod register;
mod run;

#[test]
fn the_header_is_current() {
    let (folder, mut header) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    let config = cbindgen::Config::from_root_or_default(folder);
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    let path = folder.join("include/ketmill.h");
    let is_current = std::fs::read(&path).is_ok_and(|old| old == header);
    if !is_current {
        std::fs::write(&path, header).unwrap();
    }
    assert!(is_current, "{} was out of date, and has been written anew", path.display());
}
