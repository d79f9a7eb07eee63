//! The sums that launches leave. Each table of them is folded into one buffer, which goes to the host when any are read.

use std::sync::{Arc, OnceLock};

use ketmill_kernel::gpu::{self, KernelConfig};

use super::Driver;
use super::engine::Engine;
use super::storage::Scratch;
use crate::{BufferSpec, Result, Sums, lock};

/// A table is folded to about so many sums, within some bounds on the rows that one thread adds up. It waits for each row in turn.
const FEW_SUMS: u64 = 1 << 13;
const ROWS: [u64; 2] = [16, 128];

/// The buffer has room for so many tables like the first in it, within some bounds on its bytes.
const TABLES: usize = 32;
const BYTES: [usize; 2] = [1 << 16, 1 << 22];

pub(super) struct Totals<D: Driver> {
    buffer: Scratch<D>,
    size: usize,
    used: usize,
    /// Gets the bytes that are used now.
    on_host: Arc<OnceLock<Vec<u8>>>,
}

impl<D: Driver> Totals<D> {
    pub fn new() -> Self {
        Self { buffer: Scratch::new(), size: 0, used: 0, on_host: Arc::default() }
    }

    fn fetch(&mut self, driver: &D) -> Result<()> {
        if self.used > 0 {
            let mut bytes = vec![0; self.used];
            driver.download(self.buffer.of_size(driver, self.size)?, &mut bytes)?;
            std::mem::take(&mut self.on_host).get_or_init(|| bytes);
            self.used = 0;
        }
        Ok(())
    }
}

/// For each member, adds up its rows of a table, each of which has `width` sums.
///
/// # Safety
///
/// The work that is queued must leave so many in `table`.
pub(super) unsafe fn add_up<D: Driver>(
    engine: &Arc<Engine<D>>,
    config: &KernelConfig,
    table: &D::Memory,
    [rows, members]: [u64; 2],
    width: usize,
) -> Result<Sums> {
    let (all, driver, mut totals) = (rows * members, &engine.driver, lock(&engine.totals));
    let wanted = (all * width as u64 / FEW_SUMS).clamp(ROWS[0], ROWS[1]);
    let count = rows.min(wanted.max(all.div_ceil(BufferSpec::MOST_MEMBERS as u64)).next_power_of_two());
    let bytes = (all / count) as usize * width * config.sum_bytes() as usize;
    if totals.used + bytes > totals.size {
        totals.fetch(driver)?;
        totals.size = totals.size.max((TABLES * bytes).clamp(BYTES[0], BYTES[1])).max(bytes);
    }
    let (start, size, format) = (totals.used, totals.size, config.sums);
    let fold = gpu::fold(config, width, count, all / count, start as u64);
    let (module, folded) =
        (engine.module(fold.kernel, config.precision)?, totals.buffer.of_size(driver, size)?);
    // SAFETY: by this function's contract, and the buffer has room from `start` on.
    unsafe { driver.launch(&module, fold.groups, &fold.arguments, &[table, folded])? };
    totals.used += bytes;

    let (engine, on_host) = (Arc::clone(engine), Arc::clone(&totals.on_host));
    Ok(Sums::later(move || {
        if on_host.get().is_none() {
            lock(&engine.totals).fetch(&engine.driver)?;
        }
        let own = &on_host.get().expect("all have been fetched")[start..][..bytes];
        let mut sums = vec![0.0; members as usize * width];
        for (row, parts) in format.decode(own).chunks(width).enumerate() {
            let member = row / (rows / count) as usize;
            sums[member * width..].iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
        }
        Ok(sums)
    }))
}
