//! Applies a gate to no more factors than it must.

use ketmill_circuit::{Control, GateOp, Primitive, Qubit};
use ketmill_kernel::Pattern;
use num_complex::Complex64;
use smallvec::SmallVec;

use super::{Factored, Site};
use crate::layers::Home;
use crate::layers::group::Body;
use crate::pager::MOST_WIRES;
use crate::plan::gate::{Matrix2, Place, Wire, negligible, rounds_to_zero};
use crate::plan::{check_width, expand};
use crate::stabilizer::recognise;
use crate::{Method, Result};

/// With so many gates waiting, all run.
const MOST_QUEUED: usize = 1 << 16;

type Qubits = SmallVec<[usize; 8]>;

fn index(qubit: Qubit) -> usize {
    qubit.0 as usize
}

impl Factored {
    /// Applies the primitives of a gate but for the first few, which are `done`. After a failure, that says how many are.
    pub fn apply(&mut self, home: &mut Home, gate: &GateOp, done: &mut usize) -> Result<()> {
        let (mut outcome, mut number) = (Ok(()), 0);
        gate.lower(&mut |primitive, controls| {
            if number == *done && outcome.is_ok() {
                outcome = self.act(home, primitive, controls);
                *done += usize::from(outcome.is_ok());
            }
            number += 1;
        });
        outcome
    }

    pub(super) fn act(&mut self, home: &mut Home, primitive: Primitive, controls: &[Control]) -> Result<()> {
        if self.queued >= MOST_QUEUED {
            self.flush_all(home, None)?;
        }
        let mut open = SmallVec::<[Control; 8]>::new();
        for &control in controls {
            match self.known(index(control.qubit)) {
                Some(value) if value != control.value => return Ok(()),
                Some(_) => {}
                None => open.push(control),
            }
        }
        let (zero, one) = (Complex64::ZERO, Complex64::ONE);
        match (primitive, &open[..]) {
            (Primitive::Phase(factor), []) => self.phase *= factor,
            (Primitive::Phase(factor), _) if rounds_to_zero(factor - 1.0) => {}
            (Primitive::Phase(factor), &[Control { qubit, value }])
                if self.alone(
                    home,
                    qubit,
                    &if value { [one, zero, zero, factor] } else { [factor, zero, zero, one] },
                ) => {}
            (Primitive::One { target, matrix }, []) if self.alone(home, target, &matrix) => {}
            (Primitive::One { target, matrix }, _)
                if let Site::Lone(lone) = &self.sites[index(target)]
                    && let Some(factor) = lone.eigenvalue(&matrix) =>
            {
                return self.act(home, Primitive::Phase(factor), &open);
            }
            (Primitive::Swap(a, b), []) => self.swap(index(a), index(b)),
            (Primitive::Swap(a, b), _)
                if self.known(index(a)).is_some_and(|a| self.known(index(b)) == Some(a)) => {}
            (Primitive::Diagonal { targets, entries }, _) => {
                let (targets, entries) =
                    expand::without_known(targets, entries, |qubit| self.known(index(qubit)));
                match (&targets[..], &entries[..]) {
                    ([], &[factor]) => return self.act(home, Primitive::Phase(factor), &open),
                    (&[target], &[low, high])
                        if open.is_empty() && self.alone(home, target, &[low, zero, zero, high]) => {}
                    (targets, entries) => {
                        return self.entangle(home, Primitive::Diagonal { targets, entries }, &open);
                    }
                }
            }
            (Primitive::Arithmetic { targets, arithmetic }, [])
                if let Some(mut bits) =
                    targets.iter().map(|&qubit| self.known(index(qubit))).collect::<Option<Vec<bool>>>() =>
            {
                self.phase *= if arithmetic.apply(&mut bits) { -1.0 } else { 1.0 };
                for (&qubit, value) in targets.iter().zip(bits) {
                    self.set_known(index(qubit), value);
                }
            }
            _ => return self.entangle(home, primitive, &open),
        }
        Ok(())
    }

    /// Applies a gate to a qubit that is lone and may stay so, or else returns `false`.
    fn alone(&mut self, home: &Home, qubit: Qubit, matrix: &Matrix2) -> bool {
        let Site::Lone(lone) = &mut self.sites[index(qubit)] else { return false };
        let may_stay = home.method != Method::Dense || negligible(matrix[0]) || negligible(matrix[1]);
        if may_stay {
            lone.apply(matrix);
        }
        may_stay
    }

    fn swap(&mut self, a: usize, b: usize) {
        self.sites.swap(a, b);
        for qubit in [a, b] {
            if let Site::In { group, slot } = self.sites[qubit] {
                self.groups[group].slots[slot] = Some(qubit);
            }
        }
    }

    /// For a primitive none of whose controls is known.
    fn entangle(&mut self, home: &mut Home, primitive: Primitive, controls: &[Control]) -> Result<()> {
        let mut qubits = Qubits::new();
        controls.iter().for_each(|control| qubits.push(index(control.qubit)));
        match primitive {
            Primitive::Phase(_) => {}
            Primitive::One { target, .. } => qubits.push(index(target)),
            Primitive::Swap(a, b) => qubits.extend([a, b].map(index)),
            Primitive::Diagonal { targets, .. } | Primitive::Unitary { targets, .. } => {
                qubits.extend(targets.iter().copied().map(index));
            }
            Primitive::Arithmetic { targets, arithmetic } => {
                let is_needed = |&place: &usize| {
                    place >= arithmetic.first_changed() || self.known(index(targets[place])).is_none()
                };
                check_width(
                    arithmetic,
                    (arithmetic.inputs()..).take(arithmetic.width()).filter(is_needed).count(),
                )?;
                qubits.extend((0..targets.len()).filter(is_needed).map(|place| index(targets[place])));
            }
        }

        let group = match self.common_group(&qubits).filter(|&group| self.groups[group].vector().is_some()) {
            Some(group) => group,
            None => {
                if home.method != Method::Dense
                    && qubits.iter().all(|&qubit| self.is_stabilizer(qubit))
                    && let Some(found) = recognise(primitive, controls)
                {
                    self.phase *= found.phase;
                    self.apply_cliffords(&qubits, &found.gates);
                    return Ok(());
                } else if self.loosen(home, &qubits)? {
                    return self.act(home, primitive, controls);
                }
                self.join_vectors(home, &qubits)?
            }
        };

        let (sites, group) = (&self.sites, &mut self.groups[group]);
        let place = |qubit: Qubit| match &sites[index(qubit)] {
            Site::Lone(lone) => Place::Known(lone.value() == Some(true)),
            Site::In { slot, .. } => Place::Wire(Wire(*slot as u8)),
        };
        // Only a rehearsal gets past the most wires, and only to count them.
        if let (Body::Vector(vector), true) = (&mut group.body, group.slots.len() <= MOST_WIRES as usize) {
            let test = |when: Pattern, control: &Control| {
                place(control.qubit).wire().map_or(when, |wire| when.and(wire.0.into(), control.value))
            };
            let before = vector.queue.len();
            expand::primitive(
                primitive,
                controls.iter().fold(Pattern::default(), test),
                place,
                &mut |task| {
                    vector.queue.push(task);
                },
            );
            self.queued += vector.queue.len() - before;
        }
        Ok(())
    }
}
