//! Where a run's time goes, and how much work its device does.

use std::time::{Duration, Instant};

use crate::Result;
use crate::pager::{Pages, Traffic};
use crate::plan::Order;

/// The parts of a run's time.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Times {
    /// Starting the devices, readying their kernels and taking and releasing memory.
    pub setup: Duration,
    /// Sizing the state, planning and running the gates, and deciding mid-circuit measurements.
    pub simulate: Duration,
    /// The part of `simulate` in which the host was neither using the device nor waiting for it. A GPU runs
    /// earlier passes meanwhile.
    pub plan: Duration,
    /// Drawing and counting the final measurements.
    pub sample: Duration,
}

#[derive(Clone, Default)]
pub struct Meter {
    pub setup: Duration,
    pub sampling: Duration,
    in_device: Duration,
    pub passes: u64,
    pub bytes_moved: u64,
    pub traffic: Traffic,
}

fn timed<T>(total: &mut Duration, call: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = call();
    *total += started.elapsed();
    result
}

impl Meter {
    pub fn in_device<T>(&mut self, call: impl FnOnce() -> T) -> T {
        timed(&mut self.in_device, call)
    }

    pub fn in_setup<T>(&mut self, call: impl FnOnce() -> T) -> T {
        timed(&mut self.setup, call)
    }

    /// Gives an order to some pages, with the memory that it needs. `before` comes just before that.
    pub fn obey(
        &mut self,
        pages: &mut Pages,
        order: Order,
        before: impl FnOnce(&Pages) -> Result<()>,
    ) -> Result<()> {
        pages.pager.count(order, &mut self.traffic);
        for amplitudes in order.traffic() {
            let bytes = amplitudes.saturating_mul(pages.pager.precision.amplitude_bytes().into());
            (self.passes, self.bytes_moved) = (self.passes + 1, self.bytes_moved.saturating_add(bytes));
        }
        if pages.may_grow(order) {
            // So that no pass hides in the time of the allocation.
            self.in_device(|| pages.wait())?;
            self.in_setup(|| pages.grow(order))?;
        }
        self.in_device(|| before(pages).and_then(|()| pages.obey(order)))
    }

    /// Takes in the work of another, which may have run beside this one's.
    pub fn absorb(&mut self, other: &Self) {
        self.in_device += other.in_device;
        (self.passes, self.bytes_moved) =
            (self.passes + other.passes, self.bytes_moved.saturating_add(other.bytes_moved));
        self.traffic.absorb(other.traffic);
    }

    /// For a run that took so long in all.
    pub fn times(&self, whole: Duration) -> Times {
        let simulate = whole.saturating_sub(self.setup + self.sampling);
        let plan = simulate.saturating_sub(self.in_device);
        Times { setup: self.setup, simulate, plan, sample: self.sampling }
    }
}
