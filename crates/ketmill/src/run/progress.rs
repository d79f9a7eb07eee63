//! How much of a run is done: the share of the circuit that the mean shot has been through.

use std::ops::Range;

use crate::Result;
use crate::pager::Pages;

pub type Observer<'r> = &'r mut dyn FnMut(f64);

pub struct Progress<'r> {
    observer: Option<Observer<'r>>,
    /// The shots of the run, and the gates that each is expected to meet.
    shots: u64,
    gates: u64,
    done: f64,
    /// The share of the circuit that the current branch's shots have been through.
    pub reached: f64,
}

impl<'r> Progress<'r> {
    pub fn new(observer: Option<Observer<'r>>, shots: u64, gates: u64) -> Self {
        Self { observer, shots, gates, done: 0.0, reached: 0.0 }
    }

    /// The current branch is about to obey an order, having done `share` of these gates.
    pub fn before_order(&mut self, pages: &Pages, gates: &Range<u64>, share: f64, shots: u64) -> Result<()> {
        if self.is_watched() && share > 0.0 {
            // The next pass is planned already, so waiting for the last one leaves the device hardly idle.
            pages.wait()?;
            self.pass(gates, share, shots);
        }
        Ok(())
    }

    pub fn is_watched(&self) -> bool {
        self.observer.is_some()
    }

    /// The current branch has done `share` of these gates.
    pub fn pass(&mut self, gates: &Range<u64>, share: f64, shots: u64) {
        let passed = gates.start as f64 + share * (gates.end - gates.start) as f64;
        self.reach((passed / self.gates.max(1) as f64).min(1.0), shots);
    }

    pub fn reach(&mut self, share: f64, shots: u64) {
        if let Some(observer) = &mut self.observer
            && share > self.reached
        {
            self.done += (share - self.reached) * shots.max(1) as f64 / self.shots.max(1) as f64;
            self.reached = share;
            observer(self.done.min(1.0));
        }
    }
}
