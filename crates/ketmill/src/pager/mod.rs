//! Splits a state into pages, over devices, host memory and the ranks of a cluster. It knows no GPU API.
//!
//! A [`Site`] makes [offers](offer), by which the pages are [dealt](deal) to *seats*: one for each naming of a
//! device on each rank. That gives a [`Pager`], which lasts for a run. Each state of the run is [`Pages`], which
//! obey the planner's orders. A state that fits in one buffer is a single page.

mod batch;
mod cost;
mod deal;
mod exchange;
mod offer;
mod pages;
mod placement;
mod read;
mod shortage;
mod site;
mod stream;
mod sweep;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use ketmill_device::{Buffer, BufferSpec, Device, HostBlock, HostMemory, Speed, threads};
use ketmill_kernel::{Precision, Subcube};

pub(crate) use self::batch::blocks;
pub use self::cost::Traffic;
pub(crate) use self::deal::MOST_WIRES;
pub(crate) use self::pages::Pages;
pub use self::placement::{Placement, Share};
pub(crate) use self::read::{amplitudes_of, words_of};
pub(crate) use self::shortage::Shortage;
pub(crate) use self::site::{Site, Squeeze};
use crate::plan::Paging;
use crate::{Cluster, Result, lock};

pub(crate) type Opened = Arc<dyn Device>;

/// Where the pages of a run's states are, and what moves them.
pub(crate) struct Pager {
    pub paging: Paging,
    pub precision: Precision,
    pub cluster: Cluster,
    /// How many states a run may have: one, or as many as fit in half of the free memory.
    pub most_states: u64,
    /// The first of this rank's devices.
    pub device: Opened,
    /// Those that have pages, in the order of the pages and of the ranks.
    seats: Vec<Seat>,
    host: HostMemory,
    /// Idle memory for the pieces of exchanges.
    blocks: Mutex<Vec<HostBlock>>,
}

struct Seat {
    share: Share,
    /// The number of its first page. Those in host memory come last.
    first: u64,
    /// Its place in [`Paging::shapes`].
    shape: usize,
    speed: Speed,
    /// If it is this rank's.
    device: Option<Opened>,
    /// The buffers through which its pages in host memory stream.
    frames: Mutex<Vec<Buffer>>,
}

impl Seat {
    fn pages(&self) -> Range<u64> {
        self.first..self.first + self.share.pages + self.share.host_pages
    }

    /// Those of its pages that are among some.
    fn pages_in(&self, numbers: Subcube) -> impl Iterator<Item = u64> + use<> {
        self.pages().filter(move |&page| numbers.contains(page))
    }

    /// Whether one of its pages is in host memory.
    fn streams(&self, page: u64) -> bool {
        page - self.first >= self.share.pages
    }
}

impl Pager {
    pub fn page_spec(&self) -> BufferSpec {
        BufferSpec { qubits: self.paging.inner_bits, members: 1, precision: self.precision }
    }

    /// The address bits within a page.
    pub fn inner(&self) -> u64 {
        Subcube::below(self.paging.inner_bits).free
    }

    pub fn is_paged(&self) -> bool {
        self.paging.inner_bits < self.paging.wires
    }

    /// Whether the first pages of both are in the memory of one device.
    pub fn is_on_device_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.device, &other.device) && !self.paging.streams && !other.paging.streams
    }

    pub fn placement(&self) -> Placement {
        Placement {
            page_qubits: self.paging.inner_bits,
            shares: self.seats.iter().map(|seat| seat.share).collect(),
        }
    }

    /// Readies the code of this rank's devices.
    pub fn prepare(&self) -> Result<()> {
        let devices = self.seats.iter().filter_map(|seat| seat.device.as_ref());
        threads::each(devices, |device| device.prepare(self.precision))?;
        Ok(())
    }

    /// Gives back the memory that only moves pages, which a state that is just read does not need.
    pub fn rest(&self) {
        lock(&self.blocks).clear();
        self.seats.iter().for_each(|seat| lock(&seat.frames).clear());
    }

    fn seat_number(&self, page: u64) -> usize {
        self.seats.partition_point(|seat| seat.first <= page) - 1
    }

    fn seat_of(&self, page: u64) -> &Seat {
        &self.seats[self.seat_number(page)]
    }

    fn is_here(&self, page: u64) -> bool {
        self.seat_of(page).device.is_some()
    }

    /// A buffer for one of this rank's pages.
    fn allocate(&self, page: u64) -> Result<Buffer> {
        let (seat, spec) = (self.seat_of(page), self.page_spec());
        let device = seat.device.as_ref().expect("the page is here");
        Ok(if seat.streams(page) {
            self.host.allocate(device, spec, self.paging.run_bits)
        } else {
            device.allocate(spec)
        }?)
    }
}
