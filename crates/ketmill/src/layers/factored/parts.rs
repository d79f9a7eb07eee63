//! A factored state in a form that can be stored, and that does not depend on how the layers work.

use num_complex::Complex64;

use super::{Factored, Site};
use crate::Result;
use crate::layers::group::Body;
use crate::layers::{Home, PIECE_BITS, each_subset};
use crate::plan::gate::unit;
use crate::stabilizer::{Clifford, eighth_turns};

/// How a factor is given.
pub enum Kept {
    /// By the gates that make it from zeros.
    Gates(Vec<Clifford>),
    /// By its amplitudes, which [`Factored::amplitudes_of`] gives. Those of a vector have its precision.
    Amplitudes { is_vector: bool },
}

pub struct Part {
    pub qubits: Vec<usize>,
    pub kept: Kept,
}

impl Factored {
    /// Its global phase and its factors, once it has been flushed.
    pub fn parts(&self) -> (Complex64, Vec<Part>) {
        let lone = (0..self.qubits()).filter(|&qubit| matches!(self.sites[qubit], Site::Lone(_)));
        let lone =
            lone.map(|qubit| Part { qubits: vec![qubit], kept: Kept::Amplitudes { is_vector: false } });
        let (mut phase, mut parts) = (unit(self.phase), Vec::from_iter(lone));
        for (_, group) in &self.groups {
            let kept = match &group.body {
                Body::Vector(_) => Kept::Amplitudes { is_vector: true },
                Body::Stabilizer(stabilizer) => {
                    let (gates, eighths) = stabilizer.tableau().preparation();
                    let name = |slot: u32| group.slots[slot as usize].expect("a spare slot is zero") as u32;
                    phase *= eighth_turns(eighths);
                    Kept::Gates(gates.into_iter().map(|gate| gate.renamed(name)).collect())
                }
            };
            parts.push(Part { qubits: group.qubits().collect(), kept });
        }
        (phase, parts)
    }

    /// Visits those of a part, in order.
    pub fn amplitudes_of(
        &self,
        qubits: &[usize],
        mut visit: impl FnMut(&[Complex64]) -> Result<()>,
    ) -> Result<()> {
        let (low, high) = qubits.split_at(qubits.len().min(PIECE_BITS));
        each_subset(high).try_for_each(|set| visit(&self.product(qubits, &set, low)?))
    }

    /// Applies the gates of a part to its qubits, which are zero.
    pub fn restore(&mut self, home: &mut Home, gates: impl IntoIterator<Item = Clifford>) -> Result<()> {
        gates
            .into_iter()
            .try_for_each(|gate| gate.lower(|primitive, controls| self.act(home, primitive, controls)))
    }

    pub fn rephase(&mut self, phase: Complex64) {
        self.phase *= phase;
    }
}
