//! Reads the outcome of a shot from the address that it fell on.

use ketmill_kernel::BitMap;

use crate::counts::place_of;
use crate::plan::gate::Place;
use crate::state::Dense;

/// For each word of an outcome: its value at address zero, and what the bits of an address change in it.
pub struct Outcomes(Vec<(u64, BitMap)>);

impl Outcomes {
    pub fn new(outputs: &[Place], state: &Dense, words: usize) -> Self {
        let mut parts = vec![(0, Vec::new()); words];
        for (bit, &place) in outputs.iter().enumerate() {
            let (word, mask) = place_of(bit, words);
            let (at_zero, images) = &mut parts[word];
            let value = match place {
                Place::Known(value) => value,
                Place::Wire(wire) => {
                    let stored = state.stored(wire);
                    let address_bit = usize::from(stored.bit.0);
                    images.resize(images.len().max(address_bit + 1), 0);
                    images[address_bit] |= mask;
                    stored.inverted
                }
            };
            *at_zero |= if value { mask } else { 0 };
        }
        Self(parts.into_iter().map(|(at_zero, images)| (at_zero, BitMap::new(images))).collect())
    }

    /// Addresses with their shots, as entries for a [`Tally`](crate::counts::Tally).
    pub fn entries(&self, found: &[(u64, u64)]) -> Vec<u64> {
        let mut entries = Vec::with_capacity(found.len() * (self.0.len() + 1));
        for &(address, shots) in found {
            self.0.iter().for_each(|(at_zero, changes)| entries.push(at_zero ^ changes.apply(address)));
            entries.push(shots);
        }
        entries
    }
}
