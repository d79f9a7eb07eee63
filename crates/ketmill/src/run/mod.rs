//! Runs a circuit: chooses a method, and follows the shots with that.

mod branches;
mod cursor;
mod dense;
mod explain;
mod layered;
#[cfg(test)]
mod layered_tests;
mod method;
mod outcomes;
mod pool;
mod progress;
mod rehearsal;
mod survey;
#[cfg(test)]
mod tests;
mod tree;
mod walk;

use std::sync::Arc;
use std::time::Instant;

use ketmill_circuit::Circuit;
use ketmill_device::{DeviceId, Workers};
use ketmill_kernel::Precision;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub use self::explain::Explanation;
pub(crate) use self::explain::explain;
pub use self::method::Method;
use self::method::Route;
pub(crate) use self::progress::Observer;
pub(crate) use self::tree::rounding_weight;
pub(crate) use self::walk::require_clifford;
use crate::counts::Tally;
use crate::devices::Places;
use crate::layers::Factored;
use crate::pager::Pager;
use crate::stabilizer::Frames;
use crate::state::{Given, Meter};
use crate::{Counts, Placement, Result, State, Times, Traffic};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings<'a> {
    pub shots: u64,
    pub seed: u64,
    pub precision: Precision,
    pub method: Method,
    pub keep_state: bool,
    pub initial: Option<Given<'a>>,
}

/// What a run gave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// How often each outcome occurred. A circuit that measures nothing is sampled on all its qubits.
    pub counts: Counts,
    /// The state before the final measurements, if [`keep_state`](crate::Simulator::keep_state) asked for it.
    pub state: Option<State>,
    /// The seed that repeats these counts.
    pub seed: u64,
    /// How it ran, which is never [`Method::Auto`].
    pub method: Method,
    /// The device that ran it, or the first of this process's. Of a factored state, that of its largest vector.
    pub device: DeviceId,
    /// Where the pages of its state were.
    pub placement: Placement,
    /// What moved between them, on all branches.
    pub traffic: Traffic,
    /// Where the time went.
    pub times: Times,
    /// The sweeps over a state, on all branches.
    pub passes: u64,
    /// The bytes that those sweeps loaded and stored.
    pub bytes_moved: u64,
}

/// What a method gives.
struct Outcome {
    method: Method,
    counts: Counts,
    state: Option<Factored>,
    /// That of the largest vector.
    pager: Option<Arc<Pager>>,
    meter: Meter,
}

fn tally_for(circuit: &Circuit, workers: &Workers) -> Tally {
    let widths = match cursor::samples_qubits(circuit) {
        true => vec![circuit.num_qubits()],
        false => circuit.registers().iter().map(|register| register.len()).collect(),
    };
    Tally::new(widths, workers.clone())
}

fn place_of(pager: Option<&Pager>) -> (DeviceId, Placement) {
    pager.map_or_else(
        || (DeviceId::CPU, Placement::without_pages()),
        |pager| (pager.device.info().id, pager.placement()),
    )
}

pub(crate) fn run(
    circuit: &Circuit,
    settings: Settings,
    places: &Places,
    observer: Option<Observer>,
) -> Result<Run> {
    let (started, Settings { seed, precision, .. }) = (Instant::now(), settings);
    let Outcome { method, counts, state, pager, meter } =
        match Route::choose(circuit, settings, places, false)? {
            Route::Dense => dense::run(circuit, settings, &*places.place, observer),
            Route::Frames(frames) => sample_frames(circuit, settings, places, &frames, observer),
            Route::Layers(rehearsal) => layered::run(circuit, settings, places, &rehearsal, observer),
        }?;
    let (device, placement) = place_of(pager.as_deref());
    let state = state.map(|factored| State { factored, precision, cluster: places.cluster.clone() });
    let (Meter { passes, bytes_moved, traffic, .. }, times) = (&meter, meter.times(started.elapsed()));
    let (passes, bytes_moved, traffic) = (*passes, *bytes_moved, *traffic);
    Ok(Run { counts, state, seed, method, device, placement, traffic, times, passes, bytes_moved })
}

fn sample_frames(
    circuit: &Circuit,
    settings: Settings,
    places: &Places,
    frames: &Frames,
    mut observer: Option<Observer>,
) -> Result<Outcome> {
    let (started, mut tally) = (Instant::now(), tally_for(circuit, &places.workers));
    let progress = |share| observer.iter_mut().for_each(|observer| observer(share));
    frames.sample(
        settings.shots,
        &mut ChaCha8Rng::seed_from_u64(settings.seed),
        &places.workers,
        &mut tally,
        progress,
    )?;
    let (counts, mut meter) = (tally.finish()?, Meter::default());
    meter.sampling = started.elapsed();
    Ok(Outcome { method: Method::Stabilizer, counts, state: None, pager: None, meter })
}
