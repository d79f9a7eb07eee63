//! Undoes what compilers do to gates: ladders of `cx` around a phase, Toffolis made of `t` and `cx`, and
//! `cx` made of `cz`.
//!
//! Every controlled X is first written as a sign between two Hadamards, so that it makes no difference how a
//! circuit was given. A wire is then a chain of *turns*, the one-wire gates that superpose it, and between two
//! turns lies a *segment* in which it is only read. Four rewrites follow:
//!
//! 1. [`cancel`] removes pairs of `cz` between which only phases lie, and makes those phases test a parity.
//! 2. [`borrowed`] takes out the wires that a gate uses and leaves as they were.
//! 3. [`parities`] adds up such phases, and finds the controlled phases among them.
//! 4. [`flips`] makes controlled flips of the signs of a segment, where that saves turns.

mod borrowed;
mod cancel;
mod chains;
mod flips;
mod parities;

use ketmill_kernel::Pattern;
use num_complex::Complex64;

use self::chains::Chains;
use super::gate::{Gate, IDENTITY, Matrix2, ROUNDING, Wire, rounds_to_zero, set_of, unit};

/// More items than this are passed on, which bounds the memory.
const MOST_ITEMS: usize = 1 << 14;

#[derive(Clone)]
enum Item {
    Turn {
        wire: Wire,
        matrix: Matrix2,
    },
    /// `target` is the wire that it flipped before it was a sign, if that is known.
    Phase {
        factor: Complex64,
        when: Pattern,
        target: Option<Wire>,
    },
    Parity(Parity),
    /// Each wire that it changes has a turn just before, if only the identity.
    Other(Gate),
    Gone,
}

/// A factor on the states in which an odd number of some wires are one.
#[derive(Clone, Copy)]
struct Parity {
    factor: Complex64,
    wires: u64,
    /// The wire on which a circuit had gathered the parity.
    target: Wire,
}

impl Item {
    fn is_turn(&self) -> bool {
        matches!(self, Self::Turn { .. })
    }

    /// Which states it negates, if that is all that it does.
    fn sign(&self) -> Option<Pattern> {
        match *self {
            Self::Phase { factor, when, .. } if rounds_to_zero(factor + 1.0) => Some(when),
            _ => None,
        }
    }

    /// The wires of a phase or a parity.
    fn tested(&self) -> u64 {
        match self {
            Self::Phase { when, .. } => when.mask,
            Self::Parity(parity) => parity.wires,
            _ => 0,
        }
    }

    /// What that multiplies a basis state by.
    fn factor_at(&self, values: u64) -> Complex64 {
        match *self {
            Self::Phase { factor, when, .. } if when.accepts(values) => factor,
            Self::Parity(Parity { factor, wires, .. }) if (values & wires).count_ones() % 2 == 1 => factor,
            _ => Complex64::ONE,
        }
    }

    fn matrix(&self) -> Matrix2 {
        if let Self::Turn { matrix, .. } = self { *matrix } else { IDENTITY }
    }
}

/// Whether a unitary takes each basis state to an even superposition, as a Hadamard does.
fn is_even(m: &Matrix2) -> bool {
    (m[0].norm_sqr() - m[2].norm_sqr()).abs() <= 2.0 * ROUNDING
}

/// The Hadamard that ends in the states `|0> ± w |1>`.
fn hadamard_towards(w: Complex64) -> Matrix2 {
    [Complex64::ONE, Complex64::ONE, w, -w].map(|z| z * std::f64::consts::FRAC_1_SQRT_2)
}

/// What a sign on two wires has beside a `cz`: a Z on some of them, and whether a global sign. For instance,
/// `[a = 0][b = 1]` is `b + ab`, modulo 2.
fn signs_beside_cz(when: Pattern) -> (u64, bool) {
    let singles = Wire::all_in(when.mask).filter(|wire| when.value & !wire.mask() == 0);
    (set_of(singles), when.value == 0)
}

#[derive(Clone)]
pub struct Simplifier(Chains);

impl Simplifier {
    pub fn new(wires: usize) -> Self {
        Self(Chains::new(wires))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, gate: Gate, sink: impl FnMut(Gate)) {
        self.0.push(gate);
        if self.0.items.len() >= MOST_ITEMS {
            self.drain(sink);
        }
    }

    /// Gives `sink` the same operator as all the gates so far.
    pub fn drain(&mut self, mut sink: impl FnMut(Gate)) {
        if self.is_empty() {
            return;
        }
        let mut items = self.0.finish();
        if let Some(terms) = borrowed::remove(&mut items, self.0.chains.len()) {
            // A second round joins the turns that have become neighbours.
            let mut terms = terms.into_iter().peekable();
            for (place, item) in items.into_iter().enumerate() {
                while let Some((_, (factor, when))) = terms.next_if(|term| term.0 == place) {
                    self.0.push(Gate::Phase { factor, when });
                }
                self.0.push_again(item);
            }
            items = self.0.finish();
        }
        let factor = unit(std::mem::replace(&mut self.0.phase, Complex64::ONE));
        sink(Gate::Phase { factor, when: Pattern::default() });
        let mut items = parities::merge(items);
        flips::restore(&mut items);
        for item in items {
            match item {
                Item::Turn { matrix: IDENTITY, .. } | Item::Gone => {}
                Item::Turn { wire, matrix } => sink(Gate::plain(wire, matrix)),
                Item::Phase { factor, when, .. } => sink(Gate::Phase { factor, when }),
                Item::Parity(Parity { factor, wires, .. }) => sink(Gate::Parity { factor, wires }),
                Item::Other(gate) => sink(gate),
            }
        }
    }
}
