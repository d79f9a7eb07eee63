//! One shot of a Clifford circuit, without its global phase. Every gate then takes time linear in the qubits.

use super::Clifford;
use super::bits::{self, Sparse};
use super::rows::Rows;

/// The state `U|0>`.
#[derive(Clone, Default)]
pub struct Reference(Rows);

pub struct Measured {
    pub value: bool,
    /// Whether the other value was as likely.
    pub is_random: bool,
}

impl Reference {
    pub fn new(qubits: usize) -> Self {
        let mut rows = Rows::default();
        rows.grow(qubits);
        Self(rows)
    }

    pub fn apply(&mut self, gate: Clifford) {
        self.0.apply(gate);
    }

    /// Gives any value that is possible.
    pub fn measure(&mut self, qubit: usize) -> Measured {
        let rows = &mut self.0;
        let mut flips = Sparse::new(rows.z(qubit).x.iter().copied());
        let pivot = flips.take_first();
        if let Some(pivot) = pivot {
            // These leave `|0>` as it is, and what is measured as X on the pivot alone. H gives an eigenstate of that.
            rows.begin_with_cx_from(pivot, &flips);
            if bits::get(rows.z(qubit).z, pivot) {
                rows.begin_with_s(pivot);
            }
            rows.begin_with_h(pivot);
        }
        Measured { value: rows.z(qubit).quarters == 2, is_random: pivot.is_some() }
    }
}
