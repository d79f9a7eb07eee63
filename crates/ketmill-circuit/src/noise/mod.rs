//! Noise: channels, the models that attach them to gates, and Qiskit Aer's layout for those.

mod aer;
mod channel;
mod kraus;
mod model;

use smallvec::SmallVec;

pub use self::channel::Channel;
pub(crate) use self::model::Attached;
pub use self::model::{NoiseModel, Readout};
use crate::gate::Qubit;

/// A channel on some qubits, the first of which is the lowest index bit of its operators.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "explained above")]
pub struct Noise {
    pub channel: Channel,
    pub qubits: SmallVec<[Qubit; 4]>,
}
