//! Stabilizer states, which Clifford gates make from basis states. They take memory and time that are polynomial in their
//! qubits, on the host. Nothing here knows a device.
//!
//! A [`Tableau`] is such a state with its global phase. [`Frames`] draws many shots of a whole Clifford circuit at once.

mod bits;
mod faults;
mod frames;
mod normal;
mod read;
mod recognise;
mod reference;
mod rows;
mod tableau;

pub use self::frames::Frames;
pub use self::recognise::{Recognised, is_clifford, quarters, recognise};
pub use self::rows::bytes_of_tableau;
pub use self::tableau::{Tableau, eighth_turns};

/// The gates of which every Clifford gate is made, but for its global phase. The numbers are those of qubits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clifford {
    H(u32),
    X(u32),
    /// A phase of so many quarter turns, from 1 to 3.
    S(u32, u8),
    /// The control comes first.
    Cx(u32, u32),
    Cz(u32, u32),
}

impl Clifford {
    /// Both are the same for a gate on one.
    pub fn qubits(self) -> [u32; 2] {
        match self {
            Self::H(a) | Self::X(a) | Self::S(a, _) => [a, a],
            Self::Cx(a, b) | Self::Cz(a, b) => [a, b],
        }
    }

    pub fn renamed(self, mut name: impl FnMut(u32) -> u32) -> Self {
        match self {
            Self::H(a) => Self::H(name(a)),
            Self::X(a) => Self::X(name(a)),
            Self::S(a, quarters) => Self::S(name(a), quarters),
            Self::Cx(a, b) => Self::Cx(name(a), name(b)),
            Self::Cz(a, b) => Self::Cz(name(a), name(b)),
        }
    }

    pub fn inverse(self) -> Self {
        if let Self::S(a, quarters) = self { Self::S(a, 4 - quarters) } else { self }
    }
}
