//! A state vector: a planner, and the pages that obey it.

use std::sync::Arc;

use ketmill_kernel::{AddressBit, Subcube, deposit, extract};
use num_complex::Complex64;

use super::Given;
use super::digest::Digest;
use crate::Result;
use crate::pager::Pages;
use crate::plan::gate::{Gate, Wire};
use crate::plan::{Order, Planner};

/// A sum over more than this many bits is cut into parts, to occupy the device. It also keeps each short
/// enough for a device that sums in `f32`.
pub(super) const SUM_BITS: u32 = 12;

/// A clone shares the pages, which must be [replaced](Self::move_to) before the next pass.
///
/// The methods that read the state hold after a [`flush`](Self::flush).
#[derive(Clone)]
pub struct Dense {
    planner: Planner,
    pages: Arc<Pages>,
}

/// Where a wire's value is in an address.
#[derive(Clone, Copy)]
pub struct Stored {
    pub bit: AddressBit,
    pub inverted: bool,
}

impl Stored {
    pub fn value_at(self, address: u64) -> bool {
        (address & self.bit.mask() != 0) != self.inverted
    }
}

/// The `count` highest bits of `mask`.
pub(super) fn highest(mask: u64, count: u32) -> u64 {
    mask & !deposit((1 << (mask.count_ones() - count)) - 1, mask)
}

/// The address bits that tell apart the parts in which the two halves of a state, by one free bit, are summed.
pub fn parts_of_halves(cube: Subcube, bit: u64) -> u64 {
    let others = cube.free & !bit;
    bit | highest(others, others.count_ones().saturating_sub(SUM_BITS).min(16))
}

impl Dense {
    /// All wires zero, but for the lowest if they have an initial state.
    pub fn new(mut pages: Pages, initial: Option<Given>) -> Result<Self> {
        let mut planner = Planner::new(pages.pager.paging.clone(), pages.pager.precision);
        match initial {
            Some(initial) => initial.load(&mut pages, planner.start_from(initial.qubits))?,
            None => pages.write(0, |_, first| {
                first.fill(Complex64::ONE);
                Ok(())
            })?,
        }
        Ok(Self { planner, pages: Arc::new(pages) })
    }

    pub fn push(&mut self, gate: Gate) {
        self.planner.push(gate);
    }

    pub fn is_full(&self) -> bool {
        self.planner.is_full()
    }

    /// Whether a flush might write to pages that a clone has too.
    pub fn must_move(&self) -> bool {
        Arc::strong_count(&self.pages) > 1 && !self.planner.is_idle()
    }

    pub fn move_to(&mut self, mut pages: Pages) -> Result<()> {
        pages.copy_from(&self.pages, self.cube())?;
        self.pages = Arc::new(pages);
        Ok(())
    }

    /// The pages, unless a clone still has them.
    pub fn into_pages(self) -> Option<Pages> {
        Arc::into_inner(self.pages)
    }

    /// Plans every gate so far. `obey` must give each order to the pages, and learns the share done before it.
    pub fn flush(&mut self, mut obey: impl FnMut(&mut Pages, Order, f64) -> Result<()>) -> Result<()> {
        let (mut done, mut digest) = (0.0, Digest::new(&self.pages.pager.cluster));
        self.planner.flush(|order, done_after| {
            digest.as_mut().map_or(Ok(()), |digest| digest.hear(order))?;
            let pages = Arc::get_mut(&mut self.pages).expect("a shared state has moved before a flush");
            obey(pages, order, std::mem::replace(&mut done, done_after))
        })?;
        digest.map_or(Ok(()), |digest| digest.finish(&self.planner))
    }

    pub fn pages(&self) -> &Pages {
        &self.pages
    }

    /// The addresses that hold data. Every other amplitude is zero.
    pub fn cube(&self) -> Subcube {
        self.planner.cube()
    }

    pub fn stored(&self, wire: Wire) -> Stored {
        let (bit, inverted) = self.planner.place(wire);
        Stored { bit, inverted }
    }

    /// The true amplitudes are the stored ones times this.
    pub fn factor(&self) -> Complex64 {
        self.planner.factor()
    }

    /// The stored weights of the halves in which a wire is 0 and 1.
    pub fn weights(&self, wire: Wire) -> Result<[f64; 2]> {
        let (cube, stored, mut weights) = (self.cube(), self.stored(wire), [0.0; 2]);
        let bit = stored.bit.mask();
        if cube.free & bit == 0 {
            weights[usize::from(stored.value_at(cube.origin))] = self.factor().norm_sqr().recip();
            return Ok(weights);
        }
        let kept = parts_of_halves(cube, bit);
        let in_part = extract(bit, kept);
        for (part, weight) in (0..).zip(self.pages.weights(cube, kept)?) {
            weights[usize::from((part & in_part != 0) != stored.inverted)] += weight;
        }
        Ok(weights)
    }

    /// Keeps the half in which a wire has this value, given its [weight](Self::weights). No data moves.
    pub fn collapse(&mut self, wire: Wire, value: bool, weight: f64) {
        self.planner.collapse(wire, value, weight);
    }
}
