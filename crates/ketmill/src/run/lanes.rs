//! Shares out the batches of a job. A GPU takes one large batch at a time. On the CPU each thread takes small ones of its own, which
//! stay in its cache and need no other thread.

use std::sync::{Arc, Mutex};

use ketmill_device::DeviceId;

use crate::pager::{Pager, Pages};
use crate::{Result, lock};

/// A batch on a GPU has at most so many bits' worth of amplitudes. More would not make it busier.
const GPU_BITS: u32 = 27;

/// The threads work together on a state of more wires than this.
const LANE_WIRES: u32 = 18;

pub struct Lanes {
    pub pager: Arc<Pager>,
    /// The most members of a batch.
    pub members: usize,
    threads: usize,
    /// The pages that a batch needs.
    pages: usize,
    idle: Mutex<Vec<Pages>>,
}

impl Lanes {
    /// For batches of up to so many members on a GPU and on the CPU, which each need so many `states`.
    pub fn new(pager: Arc<Pager>, [on_gpu, on_cpu]: [usize; 2], states: usize) -> Result<Self> {
        let (wires, mut threads) = (pager.paging.wires, 1);
        let wanted = if pager.device.info().id == DeviceId::CPU {
            let all = pager.device.workers().threads();
            if wires <= LANE_WIRES && pager.members(2, states * all)? == 2 {
                threads = all;
            }
            on_cpu
        } else {
            on_gpu.min(1 << GPU_BITS.saturating_sub(wires))
        };
        Ok(Self {
            members: pager.members(wanted, states * threads)?,
            threads,
            pages: states,
            idle: Mutex::default(),
            pager,
        })
    }

    /// The most states in all lanes together.
    pub fn states(&self) -> usize {
        self.members * self.threads * self.pages
    }

    /// How many batches keep all lanes busy for a while.
    pub fn round(&self) -> usize {
        if self.threads == 1 { 1 } else { 32 * self.threads }
    }

    pub fn take(&self) -> Result<Pages> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(|| Pages::for_batch(&self.pager, self.members), Ok)
    }

    pub fn give_back(&self, pages: impl IntoIterator<Item = Pages>) {
        lock(&self.idle).extend(pages);
    }

    /// Works on each of so many batches, which makes about so many visits to each amplitude.
    pub fn map<T: Send>(
        &self,
        batches: usize,
        visits: usize,
        work: impl Fn(usize) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        if 2 * batches <= self.threads || self.threads == 1 {
            return (0..batches).map(work).collect();
        }
        let all = ((batches * self.members) as u64)
            .saturating_mul(visits as u64)
            .saturating_mul(1 << self.pager.paging.wires);
        self.pager.device.workers().map(batches, all, work)?.into_iter().collect()
    }
}
