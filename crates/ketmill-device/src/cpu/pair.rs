//! Swaps the pairs of a [`Pairing`] in a state in the CPU's layout.

use std::ptr;

use ketmill_kernel::{Pairing, Partner, deposit, subsets};

use super::storage::Stored;
use super::view::index;
use crate::{Result, Workers};

/// One task visits this many runs.
pub const TASK_RUNS: u64 = 1 << 10;

/// The reals of a state, which several threads change.
struct Reals<T>(*mut T);

// SAFETY: it is only an address. `run` says why its threads keep apart.
unsafe impl<T: Send> Sync for Reals<T> {}

impl<T> Reals<T> {
    fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

/// # Safety
///
/// The pairing must have passed its check, and its cube must lie within `reals`, which come in groups of `lanes`.
pub unsafe fn run<T: Stored>(
    workers: &Workers,
    reals: &mut [T],
    lanes: usize,
    pairing: &Pairing,
) -> Result<()> {
    let (cube, partner_of) = (pairing.cube, pairing.partners());
    // Neighbours that nothing tells apart go together: whole groups, or else a part of each half of one.
    let run_bits = (cube.free & !(pairing.value.mask() | pairing.index.mask() | pairing.changed()))
        .trailing_ones()
        .min(12);
    let (length, pieces) = if 1 << run_bits >= lanes { (2 << run_bits, 1) } else { (1 << run_bits, 2) };
    let starts = cube.free >> run_bits << run_bits;
    let (within, reals) = (deposit(TASK_RUNS - 1, starts), Reals(reals.as_mut_ptr()));
    let piece = |address, half: usize| reals.at(index(address, lanes) + half * lanes);

    let visit = |address: u64| match partner_of(address) {
        Partner::Above(partner) => (0..pieces).for_each(|half| {
            // SAFETY: both runs are in the cube. Partners are mutual, so no other visit has either.
            unsafe { ptr::swap_nonoverlapping(piece(address, half), piece(partner, half), length) }
        }),
        Partner::Negated => (0..pieces).for_each(|half| {
            // SAFETY: the run is in the cube, and each visit has its own.
            let run = unsafe { std::slice::from_raw_parts_mut(piece(address, half), length) };
            run.iter_mut().for_each(|real| *real = -*real);
        }),
        Partner::None => {}
    };
    workers.share(1 << (starts & !within).count_ones(), 4 * cube.size(), |tasks| {
        for task in std::iter::from_fn(|| tasks.take()).flatten() {
            let first = cube.origin | deposit(task, starts & !within);
            subsets(within).for_each(|offset| visit(first | offset));
        }
    })
}
