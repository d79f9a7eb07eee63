//! Runs shots as a tree of branches, so that the cost follows the distinct paths and not the shots.
//!
//! A measurement that must be decided splits a branch's shots by a binomial draw. The smaller part goes on
//! and the larger waits, so at most `log2(shots)` wait at a time. When memory is short, a waiting branch
//! gives up its state and later gets it back by replaying the decisions that led to it. A replay repeats
//! the same arithmetic and draws nothing, so the counts do not depend on the memory.

use std::time::Instant;

use ketmill_circuit::Circuit;
use ketmill_kernel::Precision;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::Settings;
use super::cursor::{Cursor, Event, samples_qubits};
use super::meter::Meter;
use super::outcomes::Outcomes;
use super::pool::Pool;
use super::progress::Progress;
use crate::counts::{Counts, Tally};
use crate::plan::gate::Wire;
use crate::state::{Dense, Given, Place, State, sample};
use crate::{Error, Result};

#[derive(Clone)]
struct Branch<'c> {
    cursor: Cursor<'c>,
    state: Dense,
    /// How many decisions lie behind it.
    depth: usize,
    /// The gates that have run on the state.
    flushed: u64,
}

#[derive(Clone, Copy)]
struct Decision {
    value: bool,
    weight: f64,
}

impl Branch<'_> {
    fn decide(&mut self, wire: Wire, Decision { value, weight }: Decision) {
        self.cursor.decide(wire, value);
        self.state.collapse(wire, value, weight);
        self.depth += 1;
    }
}

struct Waiting<'c> {
    /// It parts from the current path after this many decisions, with this one.
    shared: usize,
    decision: Decision,
    shots: u64,
    /// The share of the circuit that its shots have been through.
    reached: f64,
    branch: Option<Branch<'c>>,
}

pub enum End<'c> {
    Done {
        counts: Counts,
        state: Option<State>,
    },
    /// The path to here needs more wires than the buffers have.
    TooNarrow(Cursor<'c>),
}

pub struct Branches<'c, 'r> {
    start: Cursor<'c>,
    initial: Option<Given<'r>>,
    keep_state: bool,
    pool: Pool,
    rng: ChaCha8Rng,
    progress: Progress<'r>,
    /// The decisions of the current branch, which it replays as far as they go, and its shots.
    path: Vec<Decision>,
    shots: u64,
    waiting: Vec<Waiting<'c>>,
    tally: Tally,
    meter: &'r mut Meter,
}

impl<'c, 'r> Branches<'c, 'r> {
    pub fn new(
        circuit: &'c Circuit,
        settings: Settings<'r>,
        pool: Pool,
        progress: Progress<'r>,
        meter: &'r mut Meter,
    ) -> Result<Self> {
        let widths = match samples_qubits(circuit) {
            true => vec![circuit.num_qubits()],
            false => circuit.registers().iter().map(|register| register.len()).collect(),
        };
        Ok(Self {
            start: Cursor::new(circuit, settings)?,
            initial: settings.initial,
            keep_state: settings.keep_state,
            tally: Tally::new(widths, pool.pager.device.workers().clone()),
            pool,
            rng: ChaCha8Rng::seed_from_u64(settings.seed),
            progress,
            path: Vec::new(),
            shots: settings.shots,
            waiting: Vec::new(),
            meter,
        })
    }

    pub fn run(mut self) -> Result<End<'c>> {
        let mut branch = self.root()?;
        loop {
            if !self.follow(&mut branch)? {
                return Ok(End::TooNarrow(branch.cursor));
            }
            self.count(&mut branch)?;
            let Some(next) = self.waiting.pop() else { break };
            self.pool.give_back(branch.state);
            self.path.truncate(next.shared);
            self.path.push(next.decision);
            (self.shots, self.progress.reached) = (next.shots, next.reached);
            // The earliest give up their states first, so if this one has, then all have.
            branch = next.branch.map_or_else(|| self.root(), Ok)?;
        }
        let state = self.meter.in_setup(|| {
            self.pool.release();
            self.keep_state.then(|| State::new(branch.state, &branch.cursor.wiring))
        });
        let started = Instant::now();
        let counts = self.tally.finish()?;
        self.meter.sampling += started.elapsed();
        Ok(End::Done { counts, state })
    }

    fn root(&mut self) -> Result<Branch<'c>> {
        Ok(Branch {
            cursor: self.start.clone(),
            state: self.meter.in_device(|| self.pool.first_state(self.initial))?,
            depth: 0,
            flushed: 0,
        })
    }

    /// Takes a branch to the end of the circuit, or returns `false` if it outgrows the buffers.
    fn follow(&mut self, branch: &mut Branch<'c>) -> Result<bool> {
        let wires = self.pool.pager.paging.wires;
        loop {
            let event = branch.cursor.advance(&mut |gate| {
                if gate.wires() >> wires == 0 {
                    branch.state.push(gate);
                }
            })?;
            match event {
                Event::Gate if branch.cursor.wiring.peak() > wires => return Ok(false),
                Event::Gate if branch.state.is_full() => self.flush(branch)?,
                Event::Gate => {}
                Event::Split(wire) => {
                    self.flush(branch)?;
                    if branch.depth == self.path.len() {
                        let decision = self.split(branch, wire)?;
                        self.path.push(decision);
                    }
                    branch.decide(wire, self.path[branch.depth]);
                }
                Event::Done => return Ok(true),
            }
        }
    }

    fn flush(&mut self, branch: &mut Branch) -> Result<()> {
        while branch.state.must_move() {
            if let Some(pages) = self.pool.take()? {
                self.meter.in_device(|| branch.state.move_to(pages))?;
            } else if let Some(earliest) = self.waiting.iter_mut().find_map(|waiting| waiting.branch.take()) {
                self.pool.give_back(earliest.state);
            }
        }
        let gates = std::mem::replace(&mut branch.flushed, branch.cursor.gates)..branch.cursor.gates;
        branch.state.flush(|pages, order, share| {
            self.meter.count(order, &self.pool.pager);
            if pages.may_grow(order) {
                // So that no pass hides in the time of the allocation.
                self.meter.in_device(|| pages.wait())?;
                self.meter.in_setup(|| pages.grow(order))?;
            }
            self.meter.in_device(|| {
                self.progress.before_order(pages, &gates, share, self.shots)?;
                pages.obey(order)
            })
        })
    }

    /// Divides the shots between the values of a wire, and returns the way that this branch goes.
    fn split(&mut self, branch: &Branch<'c>, wire: Wire) -> Result<Decision> {
        let weights = self.meter.in_device(|| branch.state.weights(wire))?;
        let decision = |value: bool| Decision { value, weight: weights[usize::from(value)] };
        if self.keep_state || self.shots == 0 {
            let likelier = weights[1] > weights[0];
            let doubt = decision(!likelier).weight / decision(likelier).weight;
            if self.keep_state && doubt > rounding_weight(self.pool.pager.precision) {
                return Err(Error::input(
                    "the circuit has no single final state: it resets a qubit whose value is random, or goes \
                     on to use such a qubit or its outcome after measuring it",
                ));
            }
            return Ok(decision(likelier));
        }
        let ones = sample::split(self.shots, weights, &mut self.rng)?;
        let (fewer, value) = (ones.min(self.shots - ones), ones < self.shots - ones);
        if fewer == 0 {
            return Ok(decision(!value));
        }
        let mut other = branch.clone();
        other.decide(wire, decision(!value));
        self.waiting.push(Waiting {
            shared: branch.depth,
            decision: decision(!value),
            shots: self.shots - fewer,
            reached: self.progress.reached,
            branch: Some(other),
        });
        self.shots = fewer;
        Ok(decision(value))
    }

    /// Samples the undecided outputs of a branch that has ended.
    fn count(&mut self, branch: &mut Branch) -> Result<()> {
        let outputs = branch.cursor.outputs();
        let samples = self.shots > 0 && outputs.iter().any(|place| matches!(place, Place::Wire(_)));
        if samples || self.keep_state {
            self.flush(branch)?;
            self.meter.in_device(|| branch.state.pages().wait())?;
        }
        let started = Instant::now();
        if self.shots > 0 {
            let outcomes = Outcomes::new(&outputs, &branch.state, self.tally.words());
            let (read, mut keep) = (|found: &_| outcomes.entries(found), |entries| self.tally.add(entries));
            if samples {
                branch.state.sample(self.shots, &mut self.rng, read, keep)?;
            } else {
                keep(outcomes.entries(&[(0, self.shots)]))?;
            }
        }
        self.meter.sampling += started.elapsed();
        self.progress.reach(1.0, self.shots);
        Ok(())
    }
}

/// The probability that rounding alone can give to an impossible outcome.
fn rounding_weight(precision: Precision) -> f64 {
    match precision {
        Precision::F16 => 1e-5,
        Precision::F32 => 1e-10,
        _ => 1e-24,
    }
}
