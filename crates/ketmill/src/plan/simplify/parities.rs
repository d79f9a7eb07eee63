//! Adds up phases on parities, and turns them into controlled phases where that leaves no more of them.
//!
//! For `k` bits, `2^(k-1)` times their product is the alternating sum of the parities of all their subsets.

use std::f64::consts::TAU;

use ketmill_kernel::{Pattern, subsets};
use num_complex::Complex64;

use super::{Item, Parity};
use crate::plan::gate::{Wire, rounds_to_zero, unit};

/// More open parities than this are closed, so that looking through them stays cheap.
const MOST_OPEN: usize = 256;

/// The widest controlled phase that is looked for.
const MOST_WIRES: u32 = 6;

struct Merger {
    merged: Vec<Item>,
    /// Parities of several wires, none of which has had a turn since.
    open: Vec<Parity>,
    /// The phase of each single wire, which joins its next turn.
    singles: [Complex64; 64],
    /// The places of signs on three wires or more, each with the one of its wires that has had a turn since, if any.
    signs: Vec<(usize, u64)>,
}

/// Each wire's last item must be a turn.
pub fn merge(items: Vec<Item>) -> Vec<Item> {
    let merged = Vec::with_capacity(items.len());
    let mut merger = Merger { merged, open: Vec::new(), singles: [Complex64::ONE; 64], signs: Vec::new() };
    for item in items {
        match item {
            Item::Gone => {}
            Item::Parity(parity) => {
                if merger.open.len() >= MOST_OPEN {
                    merger.close(u64::MAX);
                }
                merger.add(parity);
            }
            Item::Turn { wire, matrix: [a, b, c, d] } => {
                merger.close(wire.mask());
                merger.signs.retain_mut(|(place, turned)| {
                    *turned |= merger.merged[*place].tested() & wire.mask();
                    turned.count_ones() <= 1
                });
                let phase = std::mem::replace(&mut merger.singles[wire.index()], Complex64::ONE);
                merger.merged.push(Item::Turn { wire, matrix: [a, b * phase, c, d * phase] });
            }
            item => merger.merged.push(item),
        }
    }
    merger.merged
}

impl Merger {
    fn add(&mut self, parity: Parity) {
        if parity.wires.is_power_of_two() {
            self.singles[Wire::first_in(parity.wires).index()] *= parity.factor;
        } else if let Some(same) = self.open.iter_mut().find(|open| open.wires == parity.wires) {
            same.factor *= parity.factor;
        } else {
            self.open.push(parity);
        }
    }

    /// Writes out the parities that have any of these wires, the widest first.
    fn close(&mut self, closing: u64) {
        loop {
            let due = (0..self.open.len()).rev().filter(|&place| self.open[place].wires & closing != 0);
            let Some(place) = due.max_by_key(|&place| self.open[place].wires.count_ones()) else { return };
            let parity = self.open.remove(place);
            let (wires, width) = (parity.wires, parity.wires.count_ones());
            // A subset without the closing wire may be still to come.
            let is_open = |without: Wire| self.open.iter().any(|open| open.wires == wires ^ without.mask());
            if rounds_to_zero(parity.factor - 1.0) {
            } else if width <= 3
                || (width <= MOST_WIRES
                    && wires != wires & closing
                    && Wire::all_in(wires & !closing).all(is_open))
            {
                self.expand(parity);
            } else {
                self.merged.push(Item::Parity(parity));
            }
        }
    }

    fn expand(&mut self, Parity { factor, wires, target }: Parity) {
        let (factor, width) = (unit(factor), wires.count_ones());
        let signed = |bits: u32| if bits % 2 == 1 { factor } else { factor.conj() };
        for subset in subsets(wires).filter(|&subset| subset != 0 && subset != wires) {
            self.add(Parity { factor: signed(width + subset.count_ones()), wires: subset, target });
        }
        // The power also multiplies the rounding error.
        let (power, when) = (1 << (width - 1), Pattern { mask: wires, value: wires });
        let factor = signed(width).powu(power);
        let is_near = |x: f64| rounds_to_zero((factor - x) / f64::from(power));
        let target = Some(target).filter(|_| width > 2);
        if is_near(-1.0) {
            if self.join(wires).is_none() {
                if width > 2 && self.signs.len() < MOST_OPEN {
                    self.signs.push((self.merged.len(), 0));
                }
                self.merged.push(Item::Phase { factor: -Complex64::ONE, when, target });
            }
        } else if !is_near(1.0) {
            self.merged.push(Item::Phase { factor: unit(factor), when, target });
        }
    }

    /// Takes a sign into one on a wire more, which then tests that wire for the other value.
    fn join(&mut self, wires: u64) -> Option<()> {
        let fits = |&&(place, turned): &&(usize, u64)| {
            let wider = self.merged[place].tested();
            wires & (!wider | turned) == 0 && (wider ^ wires).is_power_of_two()
        };
        let &(place, _) = self.signs.iter().rfind(fits)?;
        let Item::Phase { when, .. } = &mut self.merged[place] else { return None };
        when.value ^= when.mask ^ wires;
        // What was taken in tests the wires as the wider sign does, and a test for zero is one more than a test for one.
        subsets(wires & !when.value).skip(1).for_each(|dropped| self.add_sign(wires ^ dropped));
        Some(())
    }

    /// Negates the states in which all these wires are one.
    fn add_sign(&mut self, wires: u64) {
        if wires == 0 {
            return self.merged.push(Item::Phase {
                factor: -Complex64::ONE,
                when: Pattern::default(),
                target: None,
            });
        }
        let factor = if wires.is_power_of_two() {
            -Complex64::ONE
        } else {
            Complex64::cis(TAU / f64::from(1 << wires.count_ones()))
        };
        for subset in subsets(wires).skip(1) {
            let factor = if subset.count_ones() % 2 == 1 { factor } else { factor.conj() };
            self.add(Parity { factor, wires: subset, target: Wire::first_in(subset) });
        }
    }
}
