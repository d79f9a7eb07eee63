//! Steps that wait to run, and which of them may overtake which.
//!
//! A step needs only its targets at hand. It *reads* its other wires, and reads commute with each other.

use std::collections::VecDeque;

use ketmill_kernel::Pattern;
use num_complex::Complex64;

use super::gate::{Matrix2, Matrix4, Wire};
use super::verbatim::Effect;

/// Only this many steps are looked at for one decision, which keeps planning linear.
const WINDOW: usize = 2048;

/// An operation on the stored state.
#[derive(Clone, Debug)]
pub struct Step {
    pub targets: u64,
    pub when: Pattern,
    pub action: Action,
    /// Whether the next step to change one of its targets is a controlled one, which cannot take in a factor.
    pub is_flipped_next: bool,
}

impl Step {
    pub fn new(targets: u64, when: Pattern, action: Action) -> Self {
        Self { targets, when, action, is_flipped_next: false }
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    /// No target.
    Phase(Complex64),
    /// No target. It acts where an odd number of the step's tests fail.
    Parity(Complex64),
    /// `[[1, -t], [t, 1]] diag(1, phase)`, normalised.
    Rotate {
        phase: Complex64,
        tangent: f64,
    },
    Flip,
    Matrix(Box<Matrix2>),
    /// The lower target is the matrix's first wire.
    Dense(Box<Matrix4>),
    /// With its targets in ascending order.
    Verbatim(Box<Effect>),
}

/// What the steps that were passed over forbid to later ones.
#[derive(Default)]
struct Barred {
    as_target: u64,
    to_read: u64,
}

impl Barred {
    fn allows(&self, step: &Step) -> bool {
        (step.targets & self.as_target) | (step.when.mask & self.to_read) == 0
    }

    fn pass_over(&mut self, step: &Step) {
        self.as_target |= step.targets | step.when.mask;
        self.to_read |= step.targets;
    }
}

/// For each step of an [outline](Queue::outline), those of `wires` that are its targets or those of a step that it
/// must follow.
pub fn awaited(outline: impl Iterator<Item = [u64; 2]>, wires: u64) -> impl Iterator<Item = u64> {
    // What a step awaits if it reads each wire, and if it changes it.
    let (mut to_read, mut to_change) = ([0; 64], [0; 64]);
    outline.map(move |[targets, reads]| {
        let of =
            |table: &[u64; 64], wires| Wire::all_in(wires).fold(0, |all, wire| all | table[wire.index()]);
        let awaits = targets & wires | of(&to_change, targets) | of(&to_read, reads);
        Wire::all_in(targets).for_each(|wire| to_read[wire.index()] = awaits);
        Wire::all_in(targets | reads).for_each(|wire| to_change[wire.index()] |= awaits);
        awaits
    })
}

/// Steps in an order in which they could run.
#[derive(Clone, Default)]
pub struct Queue {
    steps: VecDeque<Step>,
    /// Every wire that is, or once was, a target here.
    targets: u64,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn targets(&self) -> u64 {
        self.targets
    }

    pub fn front(&self) -> Option<&Step> {
        self.steps.front()
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.steps.pop_front()
    }

    pub fn push(&mut self, step: Step) {
        self.targets |= step.targets;
        self.steps.push_back(step);
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Step> {
        self.steps.get_mut(index)
    }

    /// Returns what is left of the steps that were [taken](Self::take).
    pub fn put_back(&mut self, taken: Self) {
        if self.is_empty() {
            self.steps = taken.steps;
        } else {
            taken.steps.into_iter().rev().for_each(|step| self.steps.push_front(step));
        }
    }

    /// Puts earlier steps in front, whatever their targets.
    pub fn prepend(&mut self, earlier: Self) {
        self.targets |= earlier.targets;
        self.put_back(earlier);
    }

    /// Whether a step changes any of these wires.
    pub fn changes(&self, wires: u64) -> bool {
        self.steps.iter().any(|step| step.targets & wires != 0)
    }

    /// Moves the steps that change these wires to the front, with those that they must follow.
    pub fn hurry(&mut self, wires: u64) {
        let (mut barred, mut urgent, mut others) = (Barred::default(), VecDeque::new(), VecDeque::new());
        while let Some(step) = self.steps.pop_back() {
            if step.targets & wires == 0 && barred.allows(&step) {
                others.push_front(step);
            } else {
                barred.pass_over(&step);
                urgent.push_front(step);
            }
        }
        self.steps.extend(urgent.into_iter().chain(others));
    }

    /// Offers `accept` each step that could run after those it has accepted, until no wire of `wanted`
    /// can be a target any more.
    #[inline]
    pub fn offer(&self, wanted: u64, mut accept: impl FnMut(&Step) -> bool) {
        let (mut barred, wanted) = (Barred::default(), wanted & self.targets);
        for step in self.steps.iter().take(WINDOW) {
            if !(barred.allows(step) && accept(step)) {
                barred.pass_over(step);
                if wanted & !barred.as_target == 0 {
                    break;
                }
            }
        }
    }

    /// Removes the steps that can run with these wires at hand.
    pub fn take(&mut self, wires: u64) -> Self {
        self.take_up_to(WINDOW, wires)
    }

    /// The same, with any bound on their number.
    #[inline]
    pub fn take_up_to(&mut self, most: usize, wires: u64) -> Self {
        let (mut taken, mut passed, mut barred) = (Self::default(), Self::default(), Barred::default());
        let wanted = wires & self.targets;
        while passed.len() < WINDOW
            && taken.len() < most
            && let Some(step) = self.pop()
        {
            if barred.allows(&step) && step.targets & !wires == 0 {
                taken.push(step);
            } else {
                barred.pass_over(&step);
                passed.push(step);
                if wanted & !barred.as_target == 0 {
                    break;
                }
            }
        }
        self.put_back(passed);
        taken
    }

    /// The wires that each step changes, and those that it reads.
    pub fn outline(&self) -> impl Iterator<Item = [u64; 2]> {
        self.steps.iter().map(|step| [step.targets, step.when.mask])
    }

    /// Up to `count` of the `untouched` targets that the fewest steps have to wait for, the cheapest first.
    pub fn least_awaited(&self, untouched: u64, count: usize) -> Vec<Wire> {
        let awaits = self.steps.iter().zip(awaited(self.outline().take(WINDOW), untouched));
        let mut awaited: Vec<u64> =
            awaits.filter(|(step, _)| step.targets != 0).map(|(_, wires)| wires).collect();
        let mut left = untouched & self.targets;
        let next = || {
            let waiting = |wire: &Wire| awaited.iter().filter(|&awaits| awaits & wire.mask() != 0).count();
            let wire = Wire::all_in(left).min_by_key(waiting)?;
            left ^= wire.mask();
            awaited.retain(|awaits| awaits & wire.mask() == 0);
            Some(wire)
        };
        std::iter::from_fn(next).take(count).collect()
    }

    /// The one of `wires`, which is not empty, that is next a target latest.
    pub fn needed_last(&self, mut wires: u64) -> Wire {
        for step in self.steps.iter().take(WINDOW) {
            if wires & !step.targets == 0 || wires & !self.targets != 0 {
                break;
            }
            wires &= !step.targets;
        }
        Wire::first_in(if wires & !self.targets == 0 { wires } else { wires & !self.targets })
    }
}
