//! The planner: gates in, passes and exchanges out. It is pure, and knows of the devices only their [`Paging`].
//!
//! Gates go through [`simplify`], [`fuse`] and [`frame`] into a [`queue`] of steps. If the state has pages, the wires
//! that are [`outside`] them cut the queue into stints. For each pass of a stint, the [`tiler`] has [`search`] pick a
//! tile, [`stages`] orders what can run on it, and the [`writer`] puts that into a [`draft`]. Arithmetic ends a
//! queue, and runs as a [`sweep`] before the next. What is [`verbatim`] goes straight to the frame, and leaves [`blanks`] in a
//! [`script`] that can be played many times. [`paulis`] plans the sums of an observable.

mod blanks;
mod draft;
pub mod expand;
mod frame;
mod fuse;
pub mod gate;
mod layout;
mod lean;
mod moves;
mod outside;
mod owed;
mod paging;
mod paulis;
mod queue;
mod script;
mod search;
mod simplify;
mod stages;
mod sweep;
#[cfg(test)]
mod tests;
mod tiler;
pub mod verbatim;
mod writer;

use std::convert::Infallible;
use std::slice;

use ketmill_kernel::{AddressBit, Pass, Pattern, Precision, Subcube};
use num_complex::Complex64;

pub use self::blanks::{Blanks, Rows};
use self::frame::Frame;
use self::fuse::Fuser;
use self::gate::{Gate, IDENTITY, Wire, set_of, unit};
use self::layout::Layout;
pub use self::paging::{Exchange, Order, Paging, Round};
pub use self::paulis::{Product, Strings};
use self::queue::{Action, Queue, Step};
pub use self::script::Line;
use self::simplify::Simplifier;
pub use self::sweep::{Computation, Sweep, check_width};
use self::tiler::{Stint, Tiler};
use self::verbatim::Verbatim;
use self::writer::{HALF_NORM, Writer};

/// With this many wires more than make a search for a tile pay, one for the wires outside the pages does too.
const SEARCH_MARGIN: u32 = 2;

/// In the share of a flush that is done, arithmetic counts as so many steps.
const STEPS_OF_A_SWEEP: usize = 64;

/// What the planner takes.
#[derive(Clone, Debug)]
pub enum Task {
    Gate(Gate),
    Computation(Box<Computation>),
    Verbatim(Box<Verbatim>),
}

impl From<Gate> for Task {
    fn from(gate: Gate) -> Self {
        Self::Gate(gate)
    }
}

impl Task {
    pub fn wires(&self) -> u64 {
        match self {
            Self::Gate(gate) => gate.wires(),
            Self::Computation(computation) => computation.wires(),
            Self::Verbatim(verbatim) => verbatim.wires(),
        }
    }

    /// Those of its wires that it may change.
    pub fn targets(&self) -> u64 {
        match self {
            Self::Gate(Gate::Single { target, .. }) => target.mask(),
            Self::Gate(Gate::Pair { .. }) | Self::Computation(_) => self.wires(),
            Self::Gate(_) => 0,
            Self::Verbatim(verbatim) => set_of(verbatim.targets.iter().copied()),
        }
    }

    /// Of one that is unitary.
    pub fn inverse(&self) -> Self {
        match self {
            Self::Gate(gate) => gate.adjoint().into(),
            Self::Computation(forward) => Self::Computation(Box::new(Computation {
                arithmetic: forward.arithmetic.pow(-1).into(),
                ..*forward.clone()
            })),
            Self::Verbatim(verbatim) => Self::Verbatim(Box::new(verbatim.inverse())),
        }
    }

    /// The same on other wires.
    pub fn renamed(self, name: impl Fn(Wire) -> Wire) -> Self {
        match self {
            Self::Gate(gate) => gate.renamed(name).into(),
            Self::Computation(computation) => Self::Computation(Box::new(computation.renamed(name))),
            Self::Verbatim(verbatim) => Self::Verbatim(Box::new(verbatim.renamed(name))),
        }
    }
}

/// Steps, and the arithmetic after them. That has the frame's names of the wires, some of which are then stored inverted.
#[derive(Clone)]
struct Held {
    queue: Queue,
    computation: Computation,
    inverted: u64,
}

/// Plans for one state, which starts as all zeros in a buffer whose first amplitude is one.
///
/// The methods that describe the state hold after a [`flush`](Self::flush).
#[derive(Clone)]
pub struct Planner {
    paging: Paging,
    precision: Precision,
    /// A small state has none, as its gates run in less time than they take to simplify.
    simplifier: Option<Simplifier>,
    fuser: Fuser,
    frame: Frame,
    layout: Layout,
    /// What comes before the queue of the frame, and its steps.
    held: Vec<Held>,
    held_steps: usize,
    /// Whether passes take the mean of the generator of each variable that they meet.
    pub differentiates: bool,
}

impl Planner {
    pub fn new(paging: Paging, precision: Precision) -> Self {
        let wires = paging.wires;
        let simplifier = paging.is_large(wires).then(|| Simplifier::new(wires as usize));
        let (fuser, frame) = (Fuser::new(wires as usize), Frame::new(wires as usize, simplifier.is_some()));
        Self {
            paging,
            precision,
            simplifier,
            fuser,
            frame,
            layout: Layout::new(wires),
            held: Vec::new(),
            held_steps: 0,
            differentiates: false,
        }
    }

    /// Before the first gate: the buffer holds a state of some wires instead, in order at the lowest address bits.
    /// Returns the norm with which that must be stored.
    pub fn start_from(&mut self, wires: u64) -> f64 {
        let norm = if self.precision == Precision::F16 { HALF_NORM } else { 1.0 };
        self.layout
            .reassign(&Vec::from_iter(Wire::all_in(wires).chain(Wire::all_in(self.layout.all() & !wires))));
        (self.layout.live, self.layout.scale) = (wires, norm.recip());
        norm
    }

    /// For the same amplitudes at the same addresses of a larger buffer, after a flush.
    pub fn widened(&self, paging: Paging) -> Self {
        let (mut wider, cube) = (Self::new(paging, self.precision), self.cube());
        for (wire, (bit, inverted)) in Wire::all_in(self.layout.all()).zip(self.places()) {
            wider.layout.bits[wire.index()] = bit;
            wider.frame.set_flipped(wire, inverted);
        }
        let (live, values) = (wider.layout.at(cube.free), wider.layout.at(cube.origin));
        wider.layout =
            Layout { live, values, scale: self.layout.scale, phase: unit(self.factor()), ..wider.layout };
        wider
    }

    pub fn push(&mut self, task: impl Into<Task>) {
        let mut fuse = |gate| self.fuser.push(gate, &mut self.frame);
        match (task.into(), &mut self.simplifier) {
            (Task::Gate(gate), Some(simplifier)) => simplifier.push(gate, fuse),
            (Task::Gate(gate), None) => fuse(gate),
            (Task::Verbatim(verbatim), simplifier) => {
                simplifier.iter_mut().for_each(|simplifier| simplifier.drain(&mut fuse));
                self.fuser.close(verbatim.wires(), &mut self.frame);
                self.frame.push_verbatim(*verbatim);
            }
            (Task::Computation(computation), _) => {
                let queue = self.close();
                let inverted =
                    set_of(Wire::all_in(self.layout.all()).filter(|&wire| self.frame.flipped(wire)));
                self.held_steps += queue.len() + STEPS_OF_A_SWEEP;
                self.held.push(Held {
                    queue,
                    computation: computation.renamed(|wire| self.frame.name(wire)),
                    inverted,
                });
            }
        }
    }

    /// The steps of all gates since the last arithmetic.
    fn close(&mut self) -> Queue {
        if let Some(simplifier) = &mut self.simplifier {
            simplifier.drain(|gate| self.fuser.push(gate, &mut self.frame));
        }
        self.fuser.close(self.layout.all(), &mut self.frame);
        self.frame.finish();
        std::mem::take(&mut self.frame.queue)
    }

    pub fn paging(&self) -> &Paging {
        &self.paging
    }

    /// Whether so much waits that it should run before more is pushed.
    pub fn is_full(&self) -> bool {
        self.held_steps + self.frame.queue.len() >= 1 << 16
    }

    /// Whether a flush would certainly make no pass.
    pub fn is_idle(&self) -> bool {
        self.frame.is_idle()
            && self.held.is_empty()
            && self.fuser.is_empty()
            && self.simplifier.as_ref().is_none_or(Simplifier::is_empty)
    }

    /// Plans every gate so far. Each order goes to `obey` as soon as it can, so that the devices work while the
    /// next is planned, with the share of the steps that are then done.
    pub fn flush<E>(&mut self, mut obey: impl FnMut(Order, f64) -> Result<(), E>) -> Result<(), E> {
        let last = self.close();
        let mut after = std::mem::take(&mut self.held_steps) + last.len();
        let total = after.max(1) as f64;
        let done = |left: usize| (1.0 - left as f64 / total).max(0.0);
        for Held { mut queue, computation, inverted } in std::mem::take(&mut self.held) {
            let changed = computation.changed();
            after -= queue.len();
            // A pass must write the zeros of each wire that has had one value.
            for wire in Wire::all_in(changed & !self.layout.live & !queue.targets()) {
                queue.push(Step::new(wire.mask(), Pattern::default(), Action::Matrix(Box::new(IDENTITY))));
            }
            self.run_steps(queue, |order, left| obey(order, done(after + left)))?;
            self.bring_in(changed, |order| obey(order, done(after)))?;
            after -= STEPS_OF_A_SWEEP;
            if let Some(sweep) = computation.located(&self.layout, inverted) {
                obey(Order::Sweep(&sweep), done(after))?;
            }
        }
        self.run_steps(last, |order, left| obey(order, done(left)))
    }

    /// Brings as many of some wires within the pages as fit.
    fn bring_in<E>(&mut self, wanted: u64, mut obey: impl FnMut(Order) -> Result<(), E>) -> Result<(), E> {
        loop {
            let (wires, most) =
                (self.layout.below(self.paging.inner_bits), self.paging.inner_bits - self.paging.run_bits);
            let others = Vec::from_iter(self.layout.by_address(wires & !wanted));
            let leaving =
                set_of(others.into_iter().rev().take((wanted & !wires).count_ones().min(most) as usize));
            if leaving == 0 {
                return Ok(());
            }
            let stint = Stint { leaving, ..self.stint(Queue::default(), wires) };
            self.run(stint, None, &mut self.writer(0), |round, _| obey(Order::Run(round)))?;
            let arriving = set_of(Wire::all_in(wanted & !wires).take(leaving.count_ones() as usize));
            obey(Order::Exchange(self.exchange(leaving, arriving)))?;
        }
    }

    /// `obey` learns how many of the steps are left after each order.
    fn run_steps<E>(
        &mut self,
        mut queue: Queue,
        mut obey: impl FnMut(Order, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut writer = self.writer(0);
        let mut stint = self.first_stint(&mut queue);
        loop {
            let later = queue.len();
            let mut next = (later > 0).then(|| {
                // The choice looks to the end of this stint, by which all its targets take both values.
                let layout = Layout { live: self.layout.live | stint.steps.targets(), ..self.layout.clone() };
                let wires = layout.all() & !self.outside(&queue, &layout, false);
                stint.leaving = stint.wires & !wires;
                stint.is_last = self.paging.shapes.len() > 1;
                self.stint(queue.take_up_to(usize::MAX, wires), wires)
            });
            let (wires, leaving) = (stint.wires, stint.leaving);
            self.run(stint, next.as_mut(), &mut writer, |round, left| obey(Order::Run(round), left + later))?;
            let Some(next) = next else { return Ok(()) };
            let left = next.steps.len() + queue.len();
            obey(Order::Exchange(self.exchange(leaving, next.wires & !wires)), left)?;
            stint = next;
        }
    }

    fn writer(&self, shape: usize) -> Writer {
        Writer::new(
            self.precision,
            self.paging.shapes[shape].capacity,
            self.simplifier.is_some(),
            self.differentiates,
        )
    }

    fn outside(&self, queue: &Queue, layout: &Layout, is_free: bool) -> u64 {
        let searches = self.paging.wires >= self.paging.shapes[0].search_bits + SEARCH_MARGIN;
        outside::choose(queue, &self.paging, layout, is_free, searches)
    }

    fn stint(&self, steps: Queue, wires: u64) -> Stint {
        Stint { steps, wires, leaving: 0, run_bits: self.paging.run_bits, is_last: true }
    }

    fn first_stint(&mut self, queue: &mut Queue) -> Stint {
        let all = self.layout.all();
        if self.paging.inner_bits == self.paging.wires {
            return self.stint(std::mem::take(queue), all);
        }
        if self.layout.cube() == Subcube::default() {
            // Only address zero holds data, so the wires can still have any address bits.
            let outside = self.outside(queue, &self.layout, true);
            self.layout.reassign(&Vec::from_iter(Wire::all_in(all & !outside).chain(Wire::all_in(outside))));
        }
        let wires = self.layout.below(self.paging.inner_bits);
        self.stint(queue.take_up_to(usize::MAX, wires), wires)
    }

    /// Gives `obey` the passes of a stint, with the number of its steps that are then left.
    fn run<E>(
        &mut self,
        stint: Stint,
        next: Option<&mut Stint>,
        writer: &mut Writer,
        mut obey: impl FnMut(Round, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let (shape, wires, leaving) = (self.paging.shapes[0], stint.wires, stint.leaving);
        let followers: Vec<_> = (1..self.paging.shapes.len())
            .map(|number| {
                let (shape, mut layout, mut passes, mut blanks) =
                    (self.paging.shapes[number], self.layout.clone(), Vec::new(), Vec::new());
                let mut tiler = Tiler { shape, layout: &mut layout, writer: &mut self.writer(number) };
                let Ok(()) = tiler.run(stint.clone(), None, |(pass, own), _| {
                    passes.push(pass);
                    blanks.push(own);
                    Ok::<_, Infallible>(())
                });
                (shape, layout, passes, blanks)
            })
            .collect();

        let (mut held, holds) = (Vec::new(), self.paging.streams || !followers.is_empty());
        let mut emit = |(pass, blanks): (Pass, Blanks), left| {
            if holds {
                held.push((pass, blanks));
                return Ok(());
            }
            obey(
                Round {
                    passes: &[slice::from_ref(&pass)],
                    blanks: &[slice::from_ref(&blanks)],
                    after: pass.written(),
                },
                left,
            )
        };
        Tiler { shape, layout: &mut self.layout, writer }.run(stint, next, &mut emit)?;
        if leaving != 0 {
            let goal = self.lifted(wires, leaving);
            moves::rearrange(shape, wires, &mut self.layout, &goal)
                .into_iter()
                .try_for_each(|pass| emit((pass, Blanks::default()), 0))?;
        }
        if held.is_empty() {
            return Ok(());
        }
        let mut all: Vec<(Vec<_>, Vec<_>)> = vec![held.into_iter().unzip()];
        for (shape, mut layout, mut passes, blanks) in followers {
            passes.extend(moves::rearrange(shape, wires, &mut layout, &self.layout));
            all.push((passes, blanks));
        }
        let (passes, blanks): (Vec<_>, Vec<_>) =
            all.iter().map(|(passes, blanks)| (&passes[..], &blanks[..])).unzip();
        obey(Round { passes: &passes, blanks: &blanks, after: self.layout.cube() }, 0)
    }

    /// The layout in which each leaving wire that is within a run has swapped with one above it that stays.
    fn lifted(&self, wires: u64, leaving: u64) -> Layout {
        let (mut goal, low) = (self.layout.clone(), self.layout.below(self.paging.run_bits));
        let high = |among: u64| goal.by_address(wires & !leaving & !low & among);
        let places = high(goal.live).chain(high(!goal.live)).take((leaving & low).count_ones() as usize);
        goal.swap(leaving & low, set_of(places));
        goal
    }

    fn exchange(&mut self, leaving: u64, arriving: u64) -> Exchange {
        let (source, [inner, outer]) =
            (self.layout.cube(), [leaving, arriving].map(|wires| self.layout.address(wires)));
        self.layout.swap(leaving, arriving);
        let part = source.free & Subcube::below(self.paging.inner_bits).free & !inner;
        Exchange { inner, outer, part, source, after: self.layout.cube() }
    }

    /// The addresses that hold data. Every other amplitude is zero.
    pub fn cube(&self) -> Subcube {
        self.layout.cube()
    }

    /// Where a wire is, and whether it is stored inverted.
    pub fn place(&self, wire: Wire) -> (AddressBit, bool) {
        let wire = self.frame.name(wire);
        (self.layout.bit(wire), self.frame.flipped(wire))
    }

    /// The same for every wire.
    pub fn places(&self) -> impl Iterator<Item = (AddressBit, bool)> {
        Wire::all_in(self.layout.all()).map(|wire| self.place(wire))
    }

    /// The true amplitudes are the stored ones times this.
    pub fn factor(&self) -> Complex64 {
        unit(self.frame.global_phase() * self.layout.phase) * self.layout.scale
    }

    /// Keeps the half of the state in which a wire has this value, and whose stored weight is given.
    /// No data moves.
    pub fn collapse(&mut self, wire: Wire, value: bool, weight: f64) {
        let wire = self.frame.name(wire);
        let stored = value != self.frame.flipped(wire);
        self.layout.live &= !wire.mask();
        self.layout.values = self.layout.values & !wire.mask() | u64::from(stored) << wire.0;
        self.layout.scale = weight.sqrt().recip();
    }

    /// Keeps the half in which a wire is zero, as it is.
    pub fn keep_zero(&mut self, wire: Wire) {
        let scale = self.layout.scale;
        if self.layout.live & self.frame.name(wire).mask() != 0 {
            self.collapse(wire, false, 1.0);
        }
        self.layout.scale = scale;
    }

    /// Takes a wire that has one value to be zero.
    pub fn clear(&mut self, wire: Wire) {
        let wire = self.frame.name(wire);
        self.frame.set_flipped(wire, self.layout.values & wire.mask() != 0);
    }
}
