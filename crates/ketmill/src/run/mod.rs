//! Runs a circuit: finds the width of its state, finds a place for that, and follows its shots.

mod branches;
mod cursor;
mod explain;
mod meter;
mod outcomes;
mod pool;
mod progress;
mod survey;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use ketmill_circuit::Circuit;
use ketmill_device::DeviceId;
use ketmill_kernel::Precision;

use self::branches::{Branches, End};
use self::cursor::Cursor;
pub use self::explain::Explanation;
pub(crate) use self::explain::explain;
use self::meter::Meter;
pub use self::meter::Times;
use self::pool::Pool;
pub(crate) use self::progress::Observer;
use self::progress::Progress;
use self::survey::Survey;
use crate::devices::{Estimate, Job};
use crate::pager::Pager;
use crate::state::Given;
use crate::{Counts, Placement, Result, State, Traffic};

/// A state of this many wires takes a megabyte at most, and the CPU is the fastest at it. A rehearsal would
/// cost more than it could save.
const SMALL_WIRES: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings<'a> {
    pub shots: u64,
    pub seed: u64,
    pub precision: Precision,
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
    /// The device that ran it, or the first of this process's.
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

/// The job that a run starts with, and its gates if they are to be counted.
fn sized(circuit: &Circuit, start: Cursor, shots: u64, count_gates: bool) -> Result<Survey> {
    let small = Job { wires: start.wiring.peak().max(circuit.targeted_qubits() as u32), ..Job::default() };
    Ok(match (small.wires <= SMALL_WIRES, count_gates) {
        (true, false) => Survey { job: small, gates: 0 },
        // Watching a run must not change its width, and with that its counts.
        (true, true) => Survey { job: small, ..Survey::new(start, shots)? },
        (false, _) => Survey::new(start, shots)?,
    })
}

/// Finds room for a job, and can compare places by an estimate of its time there.
pub(crate) trait Placer: Fn(&Job, Estimate) -> Result<Arc<Pager>> {}

impl<F: Fn(&Job, Estimate) -> Result<Arc<Pager>>> Placer for F {}

pub(crate) fn run(
    circuit: &Circuit,
    settings: Settings,
    place: impl Placer,
    mut observer: Option<Observer>,
) -> Result<Run> {
    let (started, mut meter) = (Instant::now(), Meter::default());
    let Survey { mut job, gates } =
        sized(circuit, Cursor::new(circuit, settings)?, settings.shots, observer.is_some())?;
    loop {
        let sized_at = Instant::now();
        let pager = place(&job, &|pager| explain::seconds(circuit, settings, pager))?;
        let (device, placement, pool) = (pager.device.info().id, pager.placement(), Pool::new(pager)?);
        meter.setup += sized_at.elapsed();
        let progress = Progress::new(observer.as_mut().map(|observer| *observer as _), settings.shots, gates);
        match Branches::new(circuit, settings, pool, progress, &mut meter)?.run()? {
            End::Done { counts, state } => {
                let Meter { passes, bytes_moved, traffic, .. } = meter;
                let (seed, times) = (settings.seed, meter.times(started.elapsed()));
                return Ok(Run {
                    counts,
                    state,
                    seed,
                    device,
                    placement,
                    traffic,
                    times,
                    passes,
                    bytes_moved,
                });
            }
            // The survey guessed a narrower path. The shots start again from the same seed.
            End::TooNarrow(cursor) => {
                let rest = Survey::new(cursor, settings.shots)?.job;
                job = Job { wires: rest.wires, ..job.plus(&rest) };
            }
        }
    }
}
