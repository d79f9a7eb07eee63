//! Plans a run without allocating its state.

use std::convert::Infallible;

use ketmill_circuit::Circuit;
use ketmill_device::{DeviceId, Geometry, Work};

use super::cursor::Cursor;
use super::survey::{Listener, Survey};
use super::{Placer, Settings, sized};
use crate::pager::Pager;
use crate::plan::Planner;
use crate::plan::gate::{Gate, Wire};
use crate::state::{Place, parts_of_halves, sample};
use crate::{Placement, Result, Traffic};

/// What a run would do.
///
/// A circuit that measures in its middle is followed along one path of guessed outcomes. Its memory and time
/// assume that each of those measurements splits the shots.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The device that would run it, or the first of this process's.
    pub device: DeviceId,
    /// A state has `2^state_qubits` amplitudes.
    pub state_qubits: u32,
    /// Where its pages would be.
    pub placement: Placement,
    /// The most bytes of states at one time on any one device.
    pub peak_memory: u64,
    /// The same for the pages in the host memory of any one process.
    pub peak_host_memory: u64,
    /// The sweeps over the state.
    pub passes: u64,
    /// What would move between its pages.
    pub traffic: Traffic,
    /// The most distinct paths that the shots take.
    pub branches: u64,
    /// An estimate of the time to simulate and sample, without the start of the device.
    pub seconds: f64,
    /// Every launch, in order. Of a state in pages, those that compute on one page.
    pub launches: Vec<Geometry>,
}

pub fn explain(circuit: &Circuit, settings: Settings, place: impl Placer) -> Result<Explanation> {
    let job = sized(circuit, Cursor::new(circuit, settings)?, settings.shots, false)?.job;
    rehearse(circuit, settings, &*place(&job, &|pager| seconds(circuit, settings, pager))?)
}

/// With the part of the set-up that differs much between places.
pub fn seconds(circuit: &Circuit, settings: Settings, pager: &Pager) -> Result<f64> {
    Ok(rehearse(circuit, settings, pager)?.seconds + pager.seconds_of_pinning())
}

fn rehearse(circuit: &Circuit, settings: Settings, pager: &Pager) -> Result<Explanation> {
    let mut planner = Planner::new(pager.paging.clone(), settings.precision);
    if let Some(initial) = settings.initial {
        planner.start_from(initial.qubits);
    }
    let explanation = Explanation {
        device: pager.device.info().id,
        state_qubits: pager.paging.wires,
        placement: pager.placement(),
        peak_memory: 0,
        peak_host_memory: 0,
        passes: 0,
        traffic: Traffic::default(),
        branches: 1,
        seconds: 0.0,
        launches: Vec::new(),
    };
    let mut rehearsal = Rehearsal { planner, pager, explanation, settings };
    Survey::with_listener(Cursor::new(circuit, settings)?, settings.shots, &mut rehearsal)?;

    // Each split may leave one state waiting, and at least halves the shots that go on.
    let states = u64::from(rehearsal.explanation.branches.ilog2() + 1).min(pager.most_states);
    let [peak_memory, peak_host_memory] = pager.peak_memory(states);
    Ok(Explanation { peak_memory, peak_host_memory, ..rehearsal.explanation })
}

struct Rehearsal<'a> {
    planner: Planner,
    pager: &'a Pager,
    explanation: Explanation,
    settings: Settings<'a>,
}

impl Rehearsal<'_> {
    fn flush(&mut self) {
        let Self { planner, pager, explanation, .. } = self;
        let Ok(()) = planner.flush(|order, _| {
            pager.count(order, &mut explanation.traffic);
            explanation.seconds += pager.seconds(order) * explanation.branches as f64;
            explanation.passes += order.passes().len() as u64;
            explanation.launches.extend(pager.passes_of_device(order).iter().map(|pass| {
                let (tiles, tile_bits) = (pass.tiles().within(pager.inner()).size(), pass.load.len() as u32);
                pager.device.geometry(pager.precision, Work::Pass { tiles, tile_bits })
            }));
            Ok::<_, Infallible>(())
        });
    }

    fn read(&mut self, work: Work, amplitudes: f64) {
        let seconds = self.pager.seconds_of_read(self.planner.cube(), amplitudes);
        self.explanation.seconds += seconds * self.explanation.branches as f64;
        self.explanation.launches.push(self.pager.device.geometry(self.pager.precision, work));
    }

    fn sum(&mut self, kept: u64) {
        let cube = self.planner.cube();
        self.read(Work::Weights { sums: cube.within(kept & self.pager.inner()).size() }, cube.size() as f64);
    }
}

impl Listener for Rehearsal<'_> {
    fn push(&mut self, gate: Gate) {
        self.planner.push(gate);
    }

    fn after_gate(&mut self) {
        if self.planner.is_full() {
            self.flush();
        }
    }

    fn split(&mut self, wire: Wire, value: bool) {
        self.flush();
        let (cube, bit) = (self.planner.cube(), self.planner.place(wire).0.mask());
        if cube.free & bit != 0 {
            self.sum(parts_of_halves(cube, bit));
            let most = if self.settings.keep_state { 1 } else { self.settings.shots.max(1) };
            self.explanation.branches = most.min(2 * self.explanation.branches);
        }
        self.planner.collapse(wire, value, self.planner.factor().norm_sqr().recip());
    }

    fn end(&mut self, cursor: &Cursor) {
        let shots = self.settings.shots / self.explanation.branches;
        let samples = shots > 0 && cursor.outputs().iter().any(|place| matches!(place, Place::Wire(_)));
        if samples || self.settings.keep_state {
            self.flush();
        }
        if samples {
            let cube = self.planner.cube();
            let kept = sample::chunk_bits(cube, self.pager.inner(), shots);
            self.sum(kept);
            let mut left = if kept == cube.free { 0 } else { shots };
            while left > 0 {
                let targets = left.min(sample::BATCH);
                self.read(Work::Locate { targets }, targets as f64 * cube.within(!kept).size() as f64);
                left -= targets;
            }
        }
    }
}
