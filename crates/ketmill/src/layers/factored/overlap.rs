//! The inner product of two factored states.

use std::collections::HashSet;

use ketmill_circuit::{Primitive, Qubit};
use num_complex::Complex64;

use super::{Factored, Site};
use crate::layers::group::Body;
use crate::layers::{Home, PIECE_BITS, each_subset};
use crate::plan::gate::{adjoint, unit};
use crate::stabilizer::eighth_turns;
use crate::{Error, Result};

/// A sum over the values of more qubits would take hours.
const MOST_SUMMED: usize = 36;

impl Factored {
    /// `<self|ket>`, for a state that has been flushed and another of as many qubits.
    ///
    /// The gates that prepare its lone qubits and its stabilizer states are undone on the other. That leaves sums over
    /// its vectors alone.
    pub fn overlap(&self, mut ket: Self, home: &mut Home) -> Result<Complex64> {
        let mut product = self.phase.conj();
        for (_, group) in &self.groups {
            if let Body::Stabilizer(stabilizer) = &group.body {
                let (gates, eighths) = stabilizer.tableau().preparation();
                product *= eighth_turns(eighths).conj();
                for gate in gates.into_iter().rev() {
                    let gate = gate
                        .inverse()
                        .renamed(|slot| group.slots[slot as usize].expect("a spare slot is zero") as u32);
                    gate.lower(|primitive, controls| ket.act(home, primitive, controls))?;
                }
            }
        }
        let mut set = HashSet::new();
        for (qubit, site) in self.sites.iter().enumerate() {
            let Site::Lone(lone) = site else { continue };
            if let Some(value) = lone.value() {
                product *= lone.state()[usize::from(value)].conj();
                set.extend(value.then_some(qubit));
            } else if let Some(found) = lone.as_stabilizer(qubit as u32) {
                product *= found.phase.conj();
                for gate in found.gates.into_iter().rev() {
                    gate.inverse().lower(|primitive, controls| ket.act(home, primitive, controls))?;
                }
            } else {
                ket.act(
                    home,
                    Primitive::One { target: Qubit(qubit as u32), matrix: adjoint(&lone.preparation()) },
                    &[],
                )?;
            }
        }
        ket.flush_all(home, None)?;
        product = unit(product * ket.phase);

        for block in self.blocks(&ket) {
            let summed = Vec::from_iter(block.iter().copied().filter(|&qubit| self.is_in_vector(qubit)));
            if summed.len() > MOST_SUMMED {
                return Err(Error::input(format_args!(
                    "the inner product is a sum over {} qubits, past the limit of {MOST_SUMMED}",
                    summed.len()
                )));
            }
            let ones = Vec::from_iter(block.iter().copied().filter(|qubit| set.contains(qubit)));
            let ((near, far), mut sum) = (summed.split_at(summed.len().min(PIECE_BITS)), Complex64::ZERO);
            for more in each_subset(far) {
                let (left, right) = (
                    self.product(&summed, &more, near)?,
                    ket.product(&block, &[&ones[..], &more].concat(), near)?,
                );
                sum += left.iter().zip(right).map(|(left, right)| left.conj() * right).sum::<Complex64>();
            }
            product *= sum;
        }
        Ok(product)
    }

    /// The smallest sets of qubits that are made of whole vectors of this state, and of whole factors of another.
    fn blocks(&self, other: &Self) -> Vec<Vec<usize>> {
        let (mut is_new, mut seen, mut blocks) = (vec![true; self.qubits()], HashSet::new(), Vec::new());
        for first in 0..self.qubits() {
            let (mut block, mut found) = (Vec::new(), vec![first]);
            while let Some(qubit) = found.pop() {
                if std::mem::take(&mut is_new[qubit]) {
                    block.push(qubit);
                    let own = self
                        .group_of(qubit)
                        .filter(|&group| self.is_in_vector(qubit) && seen.insert((0, group)));
                    found.extend(own.into_iter().flat_map(|group| self.groups[group].qubits()));
                    let theirs = other.group_of(qubit).filter(|&group| seen.insert((1, group)));
                    found.extend(theirs.into_iter().flat_map(|group| other.groups[group].qubits()));
                }
            }
            blocks.extend((!block.is_empty()).then_some(block));
        }
        blocks
    }
}
