//! The pages of one run, which its branches take turns with.

use std::sync::Arc;

use crate::Result;
use crate::pager::{Pager, Pages};
use crate::state::{Dense, Given};

pub struct Pool {
    pub pager: Arc<Pager>,
    idle: Vec<Pages>,
    /// How many more states may be allocated.
    allowed: u64,
}

impl Pool {
    /// Readies the devices and allocates for one state. More follow on demand.
    pub fn new(pager: Arc<Pager>) -> Result<Self> {
        pager.prepare()?;
        Ok(Self { idle: vec![Pages::new(&pager)?], allowed: pager.most_states - 1, pager })
    }

    /// Pages for a state, unless all that fit are in use.
    pub fn take(&mut self) -> Result<Option<Pages>> {
        if !self.idle.is_empty() || self.allowed == 0 {
            return Ok(self.idle.pop());
        }
        self.allowed -= 1;
        match Pages::new(&self.pager) {
            // The other ranks would not know that this one does without.
            Err(error) if error.is_memory() && self.pager.cluster.size() == 1 => {
                self.allowed = 0;
                Ok(None)
            }
            pages => pages.map(Some),
        }
    }

    /// The state before the first gate, when no other state exists.
    pub fn first_state(&mut self, initial: Option<Given>) -> Result<Dense> {
        Dense::new(self.idle.pop().expect("every state has been given back"), initial)
    }

    /// Frees all memory that no state has.
    pub fn release(self) {
        self.pager.rest();
    }

    pub fn give_back(&mut self, state: Dense) {
        self.idle.extend(state.into_pages());
    }
}
