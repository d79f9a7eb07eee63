//! The gates that make a stabilizer state from all zeros.

use super::tableau::Tableau;
use super::{Clifford, bits};

impl Tableau {
    /// Those gates, and the global phase that they lack in eighths of a turn.
    ///
    /// Some *pivots* take every value, with phases among them, and each other qubit is a parity of those. That is a graph
    /// state but for gates on single qubits, so the gates join two qubits only if no product of states keeps them apart.
    pub fn preparation(&self) -> (Vec<Clifford>, u8) {
        let zeros = || vec![0; self.rows.words()];
        let (mut directions, mut offset) = (vec![Vec::new(); self.qubits()], zeros());
        bits::ones(&self.spread).for_each(|source| directions[source] = zeros());
        for qubit in 0..self.qubits() {
            bits::ones(&self.sources(qubit))
                .for_each(|source| bits::flip(&mut directions[source], qubit, true));
            bits::flip(&mut offset, qubit, self.offset(qubit));
        }
        // Elimination leaves each pivot in one direction alone.
        let mut basis: Vec<(usize, Vec<u64>)> = Vec::new();
        for mut direction in directions.into_iter().filter(|direction| !direction.is_empty()) {
            basis.iter().for_each(|(pivot, known)| eliminate(&mut direction, *pivot, known));
            let pivot = bits::ones(&direction).next().expect("the directions are independent");
            let others = basis.iter_mut().map(|(_, known)| known).chain([&mut offset]);
            others.for_each(|other| eliminate(other, pivot, &direction));
            basis.push((pivot, direction));
        }

        let first = self.flipping(bits::ones(&offset));
        let phase = self.phase_at(first.as_ref()).expect("the offset has an amplitude");
        let steps = Vec::from_iter(basis.iter().map(|(_, direction)| self.flipping(bits::ones(direction))));
        let mut gates = Vec::from_iter(bits::ones(&offset).map(|qubit| Clifford::X(qubit as u32)));
        for (number, ((pivot, _), step)) in basis.iter().zip(&steps).enumerate() {
            let (pivot, mut moved) = (*pivot as u32, first.clone());
            moved.times(step.as_ref());
            let quarters =
                (8 + self.phase_at(moved.as_ref()).expect("so has each step from it") - phase) % 8 / 2;
            gates.push(Clifford::H(pivot));
            gates.extend((quarters > 0).then_some(Clifford::S(pivot, quarters)));
            // The phase of a product of two steps is the sum of theirs but for this sign.
            let signed = basis.iter().zip(&steps[..number]).filter(|(_, other)| bits::dot(&step.x, &other.z));
            gates.extend(signed.map(|((other, _), _)| Clifford::Cz(*other as u32, pivot)));
        }
        for (pivot, direction) in &basis {
            let others = bits::ones(direction).filter(|qubit| qubit != pivot);
            gates.extend(others.map(|qubit| Clifford::Cx(*pivot as u32, qubit as u32)));
        }
        (gates, phase)
    }
}

fn eliminate(from: &mut [u64], pivot: usize, direction: &[u64]) {
    if bits::get(from, pivot) {
        bits::xor(from, direction);
    }
}
