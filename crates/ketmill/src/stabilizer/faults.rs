//! Pauli noise and errors of readout, for a batch of Pauli frames.

use ketmill_circuit::{Channel, Noise, Readout};
use rand::{Rng, RngExt};
use rand_distr::Exp1;
use smallvec::SmallVec;

/// Something that happens to each shot with one probability.
#[derive(Clone, Copy)]
pub struct Rate {
    probability: f64,
    hazard: f64,
}

impl Rate {
    pub fn new(probability: f64) -> Self {
        Self { probability, hazard: -(-probability.min(1.0)).ln_1p() }
    }

    /// Visits each of so many shots that it happens to, with a uniform number below its probability. `luck` is the hazard that is left
    /// until the next such event of any kind, so a shot to which nothing happens takes no draw.
    pub fn each(self, shots: usize, luck: &mut f64, rng: &mut impl Rng, mut visit: impl FnMut(usize, f64)) {
        let mut next = 0;
        while next < shots && *luck < (shots - next) as f64 * self.hazard {
            let shot = (next + (*luck / self.hazard) as usize).min(shots - 1);
            visit(shot, rng.random::<f64>() * self.probability);
            (next, *luck) = (shot + 1, rng.sample(Exp1));
        }
        if next < shots {
            *luck -= (shots - next) as f64 * self.hazard;
        }
    }
}

/// A mixture of Pauli strings on some frames.
pub struct Fault {
    pub qubits: SmallVec<[u32; 4]>,
    channel: Channel,
    pub rate: Rate,
}

impl Fault {
    /// `None` for any other channel.
    pub fn new(noise: &Noise, number: impl FnMut(u32) -> u32) -> Option<Self> {
        let rate = Rate::new(noise.channel.paulis()?[1..].iter().sum());
        Some(Self {
            qubits: noise.qubits.iter().map(|qubit| qubit.0).map(number).collect(),
            channel: noise.channel.clone(),
            rate,
        })
    }

    /// The number of the [string](ketmill_circuit::Pauli::string) that a number below its probability stands for.
    pub fn string(&self, mut share: f64) -> usize {
        let probabilities = self.channel.paulis().unwrap_or_default();
        let passes = |probability: &f64| {
            share -= probability;
            share < 0.0
        };
        probabilities.iter().skip(1).position(passes).map_or(0, |place| place + 1)
    }
}

/// Flips some of the recorded bits, which are 64 shots to a word.
pub fn misread(Readout(errors): Readout, record: &mut [u64], luck: &mut f64, rng: &mut impl Rng) {
    Rate::new(errors[0].max(errors[1])).each(64 * record.len(), luck, rng, |shot, share| {
        let value = record[shot / 64] >> (shot % 64) & 1;
        record[shot / 64] ^= u64::from(share < errors[value as usize]) << (shot % 64);
    });
}
