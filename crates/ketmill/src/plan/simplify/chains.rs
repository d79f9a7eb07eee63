//! The circuit as one list of items, with each wire's chain through it.

use ketmill_kernel::Pattern;
use num_complex::Complex64;

use super::Item;
use crate::plan::gate::{Gate, HADAMARD, IDENTITY, Matrix2, NOT, Wire};
use crate::plan::gate::{phases_of, product, rounds_to_zero, superposes, unit};

/// The circuit is the items in their order, then the pending matrices and the global phase.
#[derive(Clone)]
pub struct Chains {
    pub items: Vec<Item>,
    /// The item that follows each, as a list that starts with the first.
    next: Vec<usize>,
    last: usize,
    /// The items on each wire since a gate other than a turn changed it. Within a segment the order is free.
    pub chains: Vec<Vec<usize>>,
    pub pending: Vec<Matrix2>,
    pub phase: Complex64,
    touched: u64,
}

impl Chains {
    pub fn new(wires: usize) -> Self {
        let (chains, pending) = (vec![Vec::new(); wires], vec![IDENTITY; wires]);
        Self {
            items: Vec::new(),
            next: Vec::new(),
            last: 0,
            chains,
            pending,
            phase: Complex64::ONE,
            touched: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.touched == 0 && self.phase == Complex64::ONE
    }

    /// Takes the whole circuit but its global phase. Each wire's last item is a turn.
    pub fn finish(&mut self) -> Vec<Item> {
        Wire::all_in(std::mem::take(&mut self.touched)).for_each(|wire| self.end_chain(wire));
        let (mut items, next) = (std::mem::take(&mut self.items), std::mem::take(&mut self.next));
        self.last = 0;
        let order = (0..items.len()).scan(0, |at, _| Some(std::mem::replace(at, next[*at])));
        order.map(|id| std::mem::replace(&mut items[id], Item::Gone)).collect()
    }

    /// Takes an item of a finished circuit.
    pub fn push_again(&mut self, item: Item) {
        self.touched |= item.tested();
        match item {
            Item::Turn { wire, matrix } => self.push(Gate::plain(wire, matrix)),
            Item::Phase { factor, when, target } => self.phase(factor, when, target),
            Item::Parity(parity) => {
                let inverted = self.stored(Pattern { mask: parity.wires, value: 0 }).value;
                self.append(item, parity.wires);
                Wire::all_in(inverted).for_each(|wire| self.invert(self.last, wire));
            }
            Item::Other(gate) => self.push(gate),
            Item::Gone => {}
        }
    }

    pub fn push(&mut self, gate: Gate) {
        self.touched |= gate.wires();
        match gate {
            Gate::Phase { factor, when } => self.phase(factor, when, None),
            Gate::Diagonal { wires, entries } => {
                phases_of(wires, entries)
                    .into_iter()
                    .for_each(|(factor, when)| self.phase(factor, when, None));
            }
            Gate::Single { target, matrix, when } if when.mask == 0 => self.multiply(target, &matrix),
            Gate::Single { target, matrix: NOT, when } => {
                self.multiply(target, &HADAMARD);
                self.phase(-Complex64::ONE, when.and(target.0.into(), true), Some(target));
                self.multiply(target, &HADAMARD);
            }
            Gate::Single { target, matrix, when } => {
                self.end_chain(target);
                let when = self.stored(when);
                self.append(Item::Other(Gate::Single { target, matrix, when }), when.mask);
            }
            Gate::Pair { .. } | Gate::Parity { .. } => {
                Wire::all_in(gate.wires()).for_each(|wire| self.end_chain(wire));
                self.append(Item::Other(gate), 0);
            }
        }
    }

    /// Puts an item into the list, but into no chain.
    pub fn insert_after(&mut self, before: usize, item: Item) -> usize {
        let id = self.items.len();
        self.items.push(item);
        self.next.push(0);
        self.next[id] = std::mem::replace(&mut self.next[before], id);
        self.last = if before == self.last { id } else { self.last };
        id
    }

    fn append(&mut self, item: Item, wires: u64) {
        let id = self.insert_after(self.last, item);
        Wire::all_in(wires).for_each(|wire| self.chains[wire.index()].push(id));
    }

    fn end_chain(&mut self, wire: Wire) {
        let matrix = std::mem::replace(&mut self.pending[wire.index()], IDENTITY);
        self.append(Item::Turn { wire, matrix }, 0);
        self.chains[wire.index()].clear();
    }

    fn multiply(&mut self, wire: Wire, matrix: &Matrix2) {
        self.pending[wire.index()] = product(matrix, &self.pending[wire.index()]);
    }

    /// Makes turns of the pending matrices that superpose, and returns the test as it is before the others.
    fn stored(&mut self, mut when: Pattern) -> Pattern {
        for wire in Wire::all_in(when.mask) {
            let pending = &mut self.pending[wire.index()];
            if superposes(pending) {
                let matrix = std::mem::replace(pending, IDENTITY);
                self.append(Item::Turn { wire, matrix }, wire.mask());
            } else {
                when.value ^= u64::from(round(pending)) << wire.0;
            }
        }
        when
    }

    fn phase(&mut self, factor: Complex64, when: Pattern, target: Option<Wire>) {
        match when.mask.count_ones() {
            0 => self.phase *= factor,
            1 => self.multiply(Wire::first_in(when.mask), &Gate::Phase { factor, when }.matrix2()),
            _ if rounds_to_zero(factor - 1.0) => {}
            wires => {
                let item = Item::Phase { factor, when: self.stored(when), target };
                if !item.sign().is_some_and(|when| wires == 2 && self.cancel(when)) {
                    self.append(item, when.mask);
                }
            }
        }
    }

    /// Multiplies together the turns of a chain, from a place on, that no longer have anything between them.
    pub fn tidy(&mut self, wire: Wire, from: usize) {
        let (mut carried, mut last_turn) = (IDENTITY, 0);
        for id in self.chains[wire.index()].split_off(from) {
            match self.items[id] {
                Item::Gone => continue,
                Item::Turn { matrix, .. } => {
                    (carried, last_turn) = (product(&matrix, &carried), id);
                    self.items[id] = Item::Gone;
                    continue;
                }
                _ if superposes(&carried) => {
                    self.items[last_turn] =
                        Item::Turn { wire, matrix: std::mem::replace(&mut carried, IDENTITY) };
                    self.chains[wire.index()].push(last_turn);
                }
                _ if round(&mut carried) => self.invert(id, wire),
                _ => {}
            }
            self.chains[wire.index()].push(id);
        }
        self.pending[wire.index()] = product(&self.pending[wire.index()], &carried);
    }

    /// Makes an item read the opposite of a wire.
    pub fn invert(&mut self, id: usize, wire: Wire) {
        match &mut self.items[id] {
            Item::Phase { when, .. } | Item::Other(Gate::Single { when, .. }) => when.value ^= wire.mask(),
            Item::Parity(parity) => {
                self.phase *= parity.factor;
                parity.factor = parity.factor.conj();
            }
            _ => unreachable!("nothing else reads a wire in a chain"),
        }
    }
}

/// Clears the rounding errors of a matrix that does not superpose, and tells whether it flips.
fn round(m: &mut Matrix2) -> bool {
    let (zero, flips) = (Complex64::ZERO, m[0].norm_sqr() < 0.5);
    *m = if flips { [zero, unit(m[1]), unit(m[2]), zero] } else { [unit(m[0]), zero, zero, unit(m[3])] };
    flips
}
