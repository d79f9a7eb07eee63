//! Measures how fast a device copies its own memory, which bounds a pass, and to the host, which bounds streaming.

use std::time::{Duration, Instant};

use ketmill_device::{BufferSpec, HostBlock};
use ketmill_kernel::{Precision, Subcube};

use super::Device;
use crate::Result;

/// Far more than any cache holds.
const MOST_BYTES: u64 = 1 << 30;

/// The bytes a second of the fastest of some copies, each of which learns its number.
fn best_rate(bytes: u64, mut copy: impl FnMut(u32) -> ketmill_device::Result<()>) -> Result<f64> {
    let (begun, mut best, mut copies) = (Instant::now(), Duration::MAX, 0);
    // The first two map the memory of each side.
    while copies < 4 || begun.elapsed() < Duration::from_millis(50) {
        let started = Instant::now();
        copy(copies)?;
        best = if copies < 2 { best } else { best.min(started.elapsed()) };
        copies += 1;
    }
    Ok(bytes as f64 / best.as_secs_f64())
}

impl Device {
    fn state_to_copy(&self) -> Result<BufferSpec> {
        let (precision, info) = (Precision::F32, self.info());
        let fitting =
            info.max_qubits(precision, (self.memory()?.free() / 4).min(MOST_BYTES).min(info.largest_buffer));
        Ok(BufferSpec {
            qubits: fitting.max(self.0.shape(precision, fitting).min_tile_bits),
            members: 1,
            precision,
        })
    }

    /// The bytes a second, those read and those written, at which it copies a state of up to 1 GiB. This takes
    /// two such states and a fraction of a second.
    ///
    /// # Errors
    ///
    /// If the device fails, or has no room for two of its smallest states.
    pub fn copy_bandwidth(&self) -> Result<f64> {
        let spec = self.state_to_copy()?;
        let (mut from, mut to) = (self.0.allocate(spec)?, self.0.allocate(spec)?);
        best_rate(2 * spec.bytes(), |_| {
            std::mem::swap(&mut from, &mut to);
            to.copy_from(&from, Subcube::below(spec.qubits)).and_then(|()| to.wait())
        })
    }

    /// The bytes a second at which it copies such a state from pinned host memory or to it, whichever is faster.
    ///
    /// # Errors
    ///
    /// If the device fails, or it or the host has no room for its smallest state.
    pub fn pinned_bandwidth(&self) -> Result<f64> {
        let spec = self.state_to_copy()?;
        let (mut state, mut host) = (self.0.allocate(spec)?, HostBlock::new(spec.bytes(), &*self.0)?);
        let whole = Subcube::below(spec.qubits);
        best_rate(spec.bytes(), |number| match number % 2 {
            0 => state.relay(None, Some((whole, &host))),
            _ => state.relay(Some((whole, &mut host)), None),
        })
    }
}
