//! Writing to the standard output.

use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use crate::Failure;

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// Of the ranks of a cluster, only the first prints.
pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

pub fn is_muted() -> bool {
    IS_MUTED.load(Ordering::Relaxed)
}

pub fn text(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    if is_muted() {
        return Ok(());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).map_err(Failure::Stdout)
}

/// One value on one line.
pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    text(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
