//! Quantum states: which qubits are in superposition, the vector that holds those, and reading it.

mod dense;
mod digest;
mod initial;
mod npy;
pub(crate) mod sample;
mod wiring;

use std::fmt;

use ketmill_kernel::{Precision, Subcube, subsets};
use num_complex::Complex64;

pub(crate) use self::dense::{Dense, parts_of_halves};
pub(crate) use self::initial::Given;
pub use self::initial::InitialState;
pub use self::npy::StateFile;
pub(crate) use self::wiring::{Place, Wiring};
use crate::{Cluster, Error, ErrorKind, Result};

/// A whole state is read in pieces of `2^PIECE_BITS` amplitudes.
const PIECE_BITS: usize = 20;

/// The state of a circuit before its final measurements, with its true global phase.
///
/// It stays on its devices, whose memory it holds until it is dropped. Qubit 0 is the lowest bit of an
/// amplitude's index. In a [`Cluster`], every rank must make each call that reads it.
pub struct State {
    dense: Dense,
    places: Vec<Place>,
}

/// Reads a bit string that has qubit 0 rightmost, and gives qubit 0 first.
fn parse_bits(bits: &str, qubits: usize) -> Result<impl Iterator<Item = bool>> {
    if bits.len() != qubits || bits.bytes().any(|digit| !matches!(digit, b'0' | b'1')) {
        return Err(Error::input(format_args!(
            "{bits:?} names no amplitude: give a 0 or 1 for each of the circuit's {qubits} qubits, qubit 0 last"
        )));
    }
    Ok(bits.bytes().rev().map(|digit| digit == b'1'))
}

impl State {
    /// `dense` has been flushed.
    pub(crate) fn new(dense: Dense, wiring: &Wiring) -> Self {
        // A wire that no step has targeted has one value, like a qubit without a wire.
        let Subcube { origin, free } = dense.cube();
        let settle = |&place| match place {
            Place::Wire(wire) if dense.stored(wire).bit.mask() & free == 0 => {
                Place::Known(dense.stored(wire).value_at(origin))
            }
            _ => place,
        };
        Self { places: wiring.places().iter().map(settle).collect(), dense }
    }

    fn precision(&self) -> Precision {
        self.dense.pages().pager.precision
    }

    fn cluster(&self) -> &Cluster {
        &self.dense.pages().pager.cluster
    }

    /// The number of qubits.
    pub fn num_qubits(&self) -> usize {
        self.places.len()
    }

    /// The amplitude of a basis state, given as a digit for each qubit with qubit 0 rightmost.
    ///
    /// # Errors
    ///
    /// If `bits` is not such a string, or the device fails.
    pub fn amplitude(&self, bits: &str) -> Result<Complex64> {
        self.cluster().together(|| match self.address(0, parse_bits(bits, self.num_qubits())?) {
            Some(address) => Ok(self.dense.pages().gather(address, &[])?[0] * self.dense.factor()),
            None => Ok(Complex64::ZERO),
        })
    }

    /// Checks, before any time is spent on a state, that [`amplitude`](Self::amplitude) will accept `bits`.
    ///
    /// # Errors
    ///
    /// If it is not a digit for each of that many qubits.
    pub fn check_bits(bits: &str, num_qubits: usize) -> Result<()> {
        parse_bits(bits, num_qubits).map(drop)
    }

    /// Every amplitude, copied to the host.
    ///
    /// # Errors
    ///
    /// If the host has no room for them, or the device fails.
    pub fn to_vec(&self) -> Result<Vec<Complex64>> {
        self.cluster().together(|| {
            let mut all = Vec::new();
            if all.try_reserve_exact(2usize.saturating_pow(self.num_qubits() as u32)).is_err() {
                let text = format_args!("the 2^{} amplitudes do not fit in host memory", self.num_qubits());
                return Err(Error::new(ErrorKind::Memory, text));
            }
            self.for_each_piece(|piece| {
                all.extend_from_slice(piece);
                Ok(())
            })?;
            Ok(all)
        })
    }

    /// The address at which the qubits from `first` on have these values and the wires of the others are
    /// stored as zero, or `None` if a known qubit differs.
    fn address(&self, first: usize, values: impl Iterator<Item = bool>) -> Option<u64> {
        self.places[first..].iter().zip(values).try_fold(
            self.dense.cube().origin,
            |address, (&place, value)| match place {
                Place::Known(known) => (known == value).then_some(address),
                Place::Wire(wire) => {
                    let stored = self.dense.stored(wire);
                    Some(address | u64::from(value != stored.inverted) << stored.bit.0)
                }
            },
        )
    }

    /// Visits all amplitudes in order. There are fewer than 64 qubits.
    fn for_each_piece(&self, mut visit: impl FnMut(&[Complex64]) -> Result<()>) -> Result<()> {
        let low = self.num_qubits().min(PIECE_BITS);
        let (mut masks, mut inverted, mut free, mut known) = (Vec::new(), 0, 0, 0);
        for (qubit, &place) in self.places[..low].iter().enumerate() {
            match place {
                Place::Known(value) => known |= u64::from(value) << qubit,
                Place::Wire(wire) => {
                    let stored = self.dense.stored(wire);
                    masks.push(stored.bit.mask());
                    inverted |= u64::from(stored.inverted) << stored.bit.0;
                    free |= 1 << qubit;
                }
            }
        }
        let (mut piece, factor) = (vec![Complex64::ZERO; 1 << low], self.dense.factor());
        for number in 0..1u64 << (self.num_qubits() - low) {
            piece.fill(Complex64::ZERO);
            if let Some(address) = self.address(low, (0..64).map(|bit| number >> bit & 1 == 1)) {
                let stored = self.dense.pages().gather(address | inverted, &masks)?;
                for (index, amplitude) in subsets(free).zip(stored) {
                    piece[(known | index) as usize] = amplitude * factor;
                }
            }
            visit(&piece)?;
        }
        Ok(())
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State")
            .field("qubits", &self.num_qubits())
            .field("precision", &self.precision())
            .finish()
    }
}
