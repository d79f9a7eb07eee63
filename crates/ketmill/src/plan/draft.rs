//! A pass being written: where each wire is in the tile, and the operations that move and change them.

use ketmill_kernel::{
    Coefficient, Condition, Factor, Op, Pass, Pattern, Shape, Slot, Summand, Term, footprint,
};
use num_complex::Complex64;
use smallvec::SmallVec;

use super::blanks::{Blank, Blanks};
use super::gate::{Wire, set_of};
use super::layout::Layout;
use super::queue::Queue;
use super::verbatim::{Entry, Form};

type Order = SmallVec<[Wire; 24]>;

/// A factor, and `exp(i form)`, where a test holds.
#[derive(Clone)]
pub struct Phase {
    pub when: Pattern,
    pub factor: Complex64,
    pub form: Form,
}

impl From<(Pattern, Complex64)> for Phase {
    fn from((when, factor): (Pattern, Complex64)) -> Self {
        Self { when, factor, form: Form::default() }
    }
}

/// Those that have one test must be neighbours, and become one.
pub fn merged(phases: &[Phase]) -> impl Iterator<Item = Phase> {
    phases.chunk_by(|a, b| a.when == b.when).map(|equal| match equal {
        [only] => only.clone(),
        _ => Phase {
            when: equal[0].when,
            factor: equal.iter().map(|phase| phase.factor).product(),
            form: Form::sum(equal.iter().map(|phase| &phase.form)),
        },
    })
}

/// The pass has no room for more.
pub struct Full;

pub struct Draft {
    shape: Shape,
    pass: Pass,
    blanks: Blanks,
    /// The wire at each position.
    order: Order,
    /// The position of each wire of the tile.
    positions: [u8; 64],
    pub tile: u64,
    /// The wires in slots.
    pub registers: u64,
    /// How much capacity is left, beside what closing and a last scaling may need.
    pub room: usize,
}

impl Draft {
    /// Loads `tile` with `wanted` in the registers, which must not include a coalesced wire.
    pub fn new(shape: Shape, layout: &Layout, tile: u64, wanted: u64) -> Self {
        let pass = Pass {
            source: layout.cube(),
            load: SmallVec::new(),
            store: SmallVec::new(),
            slots: shape.slots(tile.count_ones()),
            ops: Vec::new(),
            terms: Vec::new(),
            probes: Vec::new(),
            members: 1,
            coefficients: Vec::new(),
        };
        let room = shape.capacity - footprint::EXCHANGE - (shape.lane_bits as usize + 1) * footprint::SMALL;
        let order = layout.by_address(tile).collect();
        let mut draft = Self {
            shape,
            pass,
            blanks: Blanks::default(),
            order,
            positions: [0; 64],
            tile,
            registers: 0,
            room,
        };
        draft.set_order(draft.order_with(wanted));
        draft.pass.load = draft.order.iter().map(|&wire| layout.bit(wire)).collect();
        draft
    }

    pub fn require_room(&self, bytes: usize) -> Result<(), Full> {
        if bytes <= self.room { Ok(()) } else { Err(Full) }
    }

    /// The wires at the lowest `count` positions.
    pub fn lowest(&self, count: u32) -> u64 {
        set_of(self.order[..count as usize].iter().copied())
    }

    fn set_order(&mut self, order: Order) {
        (0..).zip(&order).for_each(|(position, wire)| self.positions[wire.index()] = position);
        self.registers = set_of(order[order.len() - self.pass.slots as usize..].iter().copied());
        self.order = order;
    }

    /// The order with `wanted` and then the highest other positions as registers. The rest keep theirs.
    fn order_with(&self, wanted: u64) -> Order {
        let (last, others): (Order, Order) =
            self.order.iter().copied().partition(|wire| wanted & wire.mask() != 0);
        others.into_iter().chain(last).collect()
    }

    /// The order in which each of `wanted` has traded places with a register that is not. Little moves, so a
    /// device may have a cheap way to do it.
    fn order_trading_for(&self, wanted: u64) -> Order {
        let (mut order, position) =
            (self.order.clone(), |wire: Wire| usize::from(self.positions[wire.index()]));
        let spare = self.order.iter().filter(|wire| self.registers & !wanted & wire.mask() != 0);
        for (arriving, &leaving) in Wire::all_in(wanted & !self.registers).zip(spare) {
            order.swap(position(arriving), position(leaving));
        }
        order
    }

    fn push_exchange(&mut self, order: Order) {
        self.pass
            .ops
            .push(Op::Exchange { from: order.iter().map(|wire| self.positions[wire.index()]).collect() });
        self.set_order(order);
    }

    fn push_shuffle(&mut self, register: Wire, lane: Wire) {
        let positions = [register, lane].map(|wire| self.positions[wire.index()]);
        self.pass.ops.push(Op::Shuffle { slot: self.slot(register), lane: positions[1] });
        let mut order = self.order.clone();
        order.swap(positions[0].into(), positions[1].into());
        self.set_order(order);
    }

    /// Brings wires that are not lanes into the registers.
    pub fn exchange(&mut self, wanted: u64) {
        self.room -= footprint::EXCHANGE;
        self.push_exchange(self.order_trading_for(wanted));
    }

    /// Trades a register's wire for a lane's.
    pub fn shuffle(&mut self, register: Wire, lane: Wire) {
        self.room -= footprint::SMALL;
        self.push_shuffle(register, lane);
    }

    pub fn slot(&self, wire: Wire) -> Slot {
        Slot(self.positions[wire.index()] - self.pass.thread_bits() as u8)
    }

    /// The part of a test that falls on `wires`, as a test of their positions counted from `first`.
    fn position_test(&self, when: Pattern, wires: u64, first: u32) -> Pattern {
        let position = |wire: u32| u32::from(self.positions[wire as usize]) - first;
        when.within(wires)
            .tests()
            .fold(Pattern::default(), |test, (wire, value)| test.and(position(wire), value))
    }

    /// The part of a test that falls on the registers.
    pub fn register_test(&self, when: Pattern) -> Pattern {
        self.position_test(when, self.registers, self.pass.thread_bits())
    }

    /// The rest of it.
    pub fn condition(&self, when: Pattern, layout: &Layout) -> Condition {
        let thread = self.position_test(when, self.tile & !self.registers, 0);
        Condition { thread, address: layout.address_test(when.within(!self.tile)) }
    }

    pub fn coefficients(&mut self, values: &[Complex64]) -> Coefficient {
        self.pass.coefficients.extend_from_slice(values);
        Coefficient((self.pass.coefficients.len() - values.len()) as u32)
    }

    pub fn blank(&mut self, blank: Blank) -> Coefficient {
        let next = Coefficient(self.pass.coefficients.len() as u32);
        let place = self.blanks.place(blank, next);
        self.pass.coefficients.extend((place == next).then_some(Complex64::ZERO));
        place
    }

    /// In a pass that has blanks, even a fixed one is shared with its equals.
    pub fn phase(&mut self, factor: Complex64, form: Form) -> Coefficient {
        if form.is_zero() && self.blanks.is_empty() {
            self.coefficients(&[factor])
        } else {
            self.blank(Blank::Phase(factor, form))
        }
    }

    pub fn entries(&mut self, entries: &[Entry]) -> Coefficient {
        let place = |entry: &Entry| match *entry {
            Entry::Fixed(value) => self.coefficients(&[value]),
            Entry::Variable(variable) => self.blank(Blank::Entry(variable)),
        };
        Vec::from_iter(entries.iter().map(place))[0]
    }

    /// `base` times some phases, ignoring what they test of the registers. Equal tests must be neighbours.
    pub fn factor(&mut self, mut base: Complex64, phases: &[Phase], layout: &Layout) -> Factor {
        let (first, mut own) = (self.pass.terms.len(), Form::default());
        for Phase { when, factor, form } in merged(phases) {
            let when = self.condition(when, layout);
            if when == Condition::default() {
                (base, own) = (base * factor, form);
            } else {
                let term = Term { when, value: self.phase(factor, form) };
                self.pass.terms.push(term);
                self.room -= footprint::TERM;
            }
        }
        Factor { base: self.phase(base, own), terms: first..self.pass.terms.len() }
    }

    /// Takes a sum for each test, ignoring what that tests of the registers. The mean of its form's generator is the true sum times `factor`.
    pub fn sum(
        &mut self,
        summand: Summand,
        tests: impl IntoIterator<Item = (Pattern, Form)>,
        factor: f64,
        layout: &Layout,
    ) {
        let first = self.pass.probes.len();
        for (when, form) in tests.into_iter().filter(|(_, form)| !form.is_zero()) {
            self.pass.probes.push(self.condition(when, layout));
            self.blanks.sums.push((form, factor * layout.scale * layout.scale));
        }
        let probes = first..self.pass.probes.len();
        if !probes.is_empty() {
            self.push(Op::Sum { summand, probes: probes.clone() }, probes.len() * footprint::PROBE);
        }
    }

    pub fn push(&mut self, op: Op, footprint: usize) {
        self.room -= footprint;
        self.pass.ops.push(op);
    }

    /// Multiplies every amplitude.
    pub fn scale(&mut self, gain: Complex64, layout: &Layout, footprint: usize) {
        let factor = self.factor(gain, &[], layout);
        self.push(Op::Scale { registers: Pattern::default(), factor }, footprint);
    }

    /// Ends the pass, so that the low address bits hold wires of the `next` tile, which shares enough
    /// with this one, and the high ones those that are `leaving` the pages.
    pub fn close(mut self, next: u64, leaving: u64, queue: &Queue, layout: &mut Layout) -> (Pass, Blanks) {
        let coalesced = self.shape.coalesced_bits;
        if self.lowest(coalesced) & !next != 0 {
            if self.shape.lane_bits == 0 { self.lead_with(next, queue) } else { self.fill_lanes(next, queue) }
        }
        let mut order = self.order.clone();
        order[coalesced as usize..].sort_by_key(|wire| (next & wire.mask() == 0, leaving & wire.mask() != 0));
        let blanks = std::mem::take(&mut self.blanks);
        (self.store(&order, layout), blanks)
    }

    /// Ends a pass that has no other move, so that the address bits of the tile hold these wires, the lowest the first.
    pub fn close_in(mut self, order: &[Wire], layout: &mut Layout) -> Pass {
        let first = &order[..self.shape.coalesced_bits as usize];
        if self.shape.lane_bits == 0 && !self.order.starts_with(first) {
            self.push_exchange(order.into());
        }
        for (lane, &wire) in first.iter().enumerate() {
            if self.order[lane] == wire {
                continue;
            } else if self.lowest(self.shape.lane_bits) & wire.mask() != 0 {
                self.push_shuffle(Wire::first_in(self.registers), wire);
            } else if self.registers & wire.mask() == 0 {
                self.push_exchange(self.order_trading_for(wire.mask()));
            }
            self.push_shuffle(wire, self.order[lane]);
        }
        self.store(order, layout)
    }

    fn store(mut self, order: &[Wire], layout: &mut Layout) -> Pass {
        layout.reassign(order);
        self.pass.store = self.order.iter().map(|&wire| layout.bit(wire)).collect();
        self.pass
    }

    /// Shuffles wires of `next` into all the lanes.
    fn fill_lanes(&mut self, next: u64, queue: &Queue) {
        let lanes = self.lowest(self.shape.lane_bits);
        let strays = lanes & !next;
        if (self.registers & next).count_ones() < strays.count_ones() {
            let wanted = Wire::all_in(self.tile & next & !lanes).take(self.pass.slots as usize);
            self.push_exchange(self.order_trading_for(set_of(wanted)));
        }
        for lane in Wire::all_in(strays) {
            self.push_shuffle(queue.needed_last(self.registers & next), lane);
        }
    }

    /// Puts wires of `next` at the coalesced positions, within the last exchange if it can.
    fn lead_with(&mut self, next: u64, queue: &Queue) {
        let coalesced = self.shape.coalesced_bits;
        let enough = (self.tile & !self.registers & next).count_ones() >= coalesced;
        let last = self.pass.ops.iter().rposition(|op| matches!(op, Op::Exchange { .. })).filter(|_| enough);
        let mut candidates = self.tile & next & if last.is_some() { !self.registers } else { u64::MAX };
        let mut order = Order::new();
        for _ in 0..coalesced {
            order.push(queue.needed_last(candidates));
            candidates &= !set_of(order.iter().copied());
        }
        let leading = set_of(order.iter().copied());
        order.extend(self.order.iter().copied().filter(|wire| leading & wire.mask() == 0));
        let Some(last) = last else { return self.push_exchange(order) };

        // The registers stay, so only the exchange and the tests of threads after it change.
        let (old_order, old_positions) = (self.order.clone(), self.positions);
        self.set_order(order);
        let renumber = |when: &mut Condition| {
            let moved = |position: u32| self.positions[old_order[position as usize].index()].into();
            when.thread =
                when.thread.tests().fold(Pattern::default(), |test, (at, value)| test.and(moved(at), value));
        };
        for op in &mut self.pass.ops[last..] {
            match op {
                Op::Exchange { from } => {
                    *from = self
                        .order
                        .iter()
                        .map(|wire| from[usize::from(old_positions[wire.index()])])
                        .collect();
                }
                Op::Sum { probes, .. } => self.pass.probes[probes.clone()].iter_mut().for_each(renumber),
                Op::Rotate { factor, .. } | Op::Turn { factor, .. } | Op::Scale { factor, .. } => {
                    self.pass.terms[factor.terms.clone()]
                        .iter_mut()
                        .for_each(|term| renumber(&mut term.when));
                }
                Op::LeanRotate { signs: when, .. }
                | Op::Parity { when, .. }
                | Op::Flip { when, .. }
                | Op::Matrix { when, .. } => renumber(when),
                Op::Dense { .. } | Op::LeanDense { .. } | Op::Shuffle { .. } => {}
            }
        }
    }
}
