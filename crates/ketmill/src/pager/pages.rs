//! The buffers of one state, and the running of passes on them.

use std::sync::{Arc, Mutex};

use ketmill_device::{Buffer, threads};
use ketmill_kernel::{Pass, Subcube};
use num_complex::Complex64;

use super::batch::Sums;
use super::{Pager, Seat};
use crate::plan::{Order, Round};
use crate::{Result, lock};

/// A state is written in pieces of `2^PIECE_BITS` amplitudes.
const PIECE_BITS: u32 = 20;

/// The methods take the addresses of the whole state. In a cluster, every rank must make each call.
pub struct Pages {
    /// By number. A page of this rank gets one when it first holds data.
    pub(super) buffers: Vec<Option<Buffer>>,
    /// Those of this rank that have not been taken, in the order of the pages.
    pub sums: Vec<Sums>,
    pub pager: Arc<Pager>,
}

impl Pages {
    /// Allocates the first page, where a state starts.
    pub fn new(pager: &Arc<Pager>) -> Result<Self> {
        let buffers = (0..1u64 << (pager.paging.wires - pager.paging.inner_bits)).map(|_| None).collect();
        let mut pages = Self { buffers, sums: Vec::new(), pager: Arc::clone(pager) };
        if pager.is_here(0) {
            pages.provide(0)?;
        }
        Ok(pages)
    }

    /// The buffer of a page of this rank.
    pub(super) fn provide(&mut self, page: u64) -> Result<&mut Buffer> {
        let slot = &mut self.buffers[page as usize];
        let buffer = slot.take().map_or_else(|| self.pager.allocate(page), Ok)?;
        Ok(slot.insert(buffer))
    }

    /// The same, if it holds data.
    pub(super) fn page(&self, page: u64) -> &Buffer {
        self.buffers[page as usize].as_ref().expect("a page that holds data has a buffer")
    }

    /// This rank's pages that a cube meets.
    pub(super) fn here(&self, cube: Subcube) -> Vec<u64> {
        cube.runs(self.pager.paging.inner_bits).addresses().filter(|&page| self.pager.is_here(page)).collect()
    }

    /// Sets the lowest `2^bits` amplitudes. `fill` gets each piece with its first address, even those of other ranks.
    pub fn write(
        &mut self,
        bits: u32,
        mut fill: impl FnMut(u64, &mut [Complex64]) -> Result<()>,
    ) -> Result<()> {
        let within = bits.min(self.pager.paging.inner_bits);
        let mut piece = vec![Complex64::ZERO; 1 << within.min(PIECE_BITS)];
        for first in (0..1 << bits).step_by(piece.len()) {
            fill(first, &mut piece)?;
            self.put(first, &piece)?;
        }
        Ok(())
    }

    /// Sets the amplitudes from an address on, which lie in one page, if that is this rank's.
    pub(super) fn put(&mut self, first: u64, amplitudes: &[Complex64]) -> Result<()> {
        let (page, address) = (first >> self.pager.paging.inner_bits, first & self.pager.inner());
        if !self.pager.is_here(page) {
            return Ok(());
        }
        let buffer = self.provide(page)?;
        // A driver keeps a copy of each write that waits.
        if first != 0 {
            buffer.wait()?;
        }
        Ok(buffer.write(address, amplitudes)?)
    }

    /// Copies at least the amplitudes of `cube`.
    pub fn copy_from(&mut self, source: &Self, cube: Subcube) -> Result<()> {
        let within = cube.within(self.pager.inner());
        self.here(cube)
            .into_iter()
            .try_for_each(|page| Ok(self.provide(page)?.copy_from(source.page(page), within)?))
    }

    /// Waits for the queued work.
    pub fn wait(&self) -> Result<()> {
        self.buffers.iter().flatten().try_for_each(|buffer| Ok(buffer.wait()?))
    }

    /// Whether an order may need memory that the pages lack.
    pub fn may_grow(&self, order: Order) -> bool {
        match order {
            Order::Run(_) | Order::Sweep(_) => self.pager.paging.streams,
            Order::Exchange(exchange) => {
                self.here(exchange.after).iter().any(|&page| self.buffers[page as usize].is_none())
            }
        }
    }

    /// Takes that memory.
    pub fn grow(&mut self, order: Order) -> Result<()> {
        let round = match order {
            Order::Run(round) => round,
            Order::Sweep(sweep) => {
                return self.pager.provide_frames(sweep.cube.runs(self.pager.paging.inner_bits));
            }
            Order::Exchange(exchange) => {
                return self
                    .here(exchange.after)
                    .into_iter()
                    .try_for_each(|page| self.provide(page).map(drop));
            }
        };
        self.pager.provide_frames(round.after.runs(self.pager.paging.inner_bits))?;
        let within = round.after.within(self.pager.inner());
        self.here(round.after).into_iter().try_for_each(|page| Ok(self.provide(page)?.reserve(within)?))
    }

    /// The pages have [grown](Self::grow) for it.
    pub fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::Run(round) if !self.pager.is_paged() && self.pager.is_here(0) => {
                let sums = run_on(self.provide(0)?, round.passes[0], 0, 0)?;
                self.sums.extend(sums);
                Ok(())
            }
            Order::Run(round) => self.run(round),
            Order::Exchange(exchange) => self.exchange(exchange),
            Order::Sweep(sweep) => self.sweep(sweep),
        }
    }

    fn run(&mut self, round: Round) -> Result<()> {
        let inner = self.pager.inner();
        let within = |pass: &Pass| Pass { source: pass.source.within(inner), ..pass.clone() };
        let passes: Vec<Vec<Pass>> =
            round.passes.iter().map(|passes| passes.iter().map(within).collect()).collect();
        let (numbers, data) = (
            round.after.runs(self.pager.paging.inner_bits),
            [passes[0][0].source, round.after.within(inner)],
        );
        let sums = Mutex::new(Vec::new());
        self.on_each(numbers, data, |seat, buffer, first| {
            run_on(buffer, &passes[seat.shape], seat.shape, first).map(|more| lock(&sums).extend(more))
        })?;
        self.sums.append(&mut lock(&sums));
        self.sums.sort_by_key(|sums| sums.page);
        Ok(())
    }

    /// Does some work on a device for each of this rank's pages of some numbers, which it tells by its first address. Two
    /// cubes within a page hold the data before and after that.
    pub(super) fn on_each(
        &mut self,
        numbers: Subcube,
        data: [Subcube; 2],
        work: impl Fn(&Seat, &mut Buffer, u64) -> Result<()> + Sync,
    ) -> Result<()> {
        let (pager, mut rest) = (&*self.pager, &mut self.buffers[..]);
        let seats = pager.seats.iter().filter_map(|seat| {
            let own = seat.pages().zip(rest.split_off_mut(..seat.pages().count())?);
            let live = own.filter_map(|(page, buffer)| {
                Some((page, buffer.as_mut().filter(|_| numbers.contains(page))?))
            });
            Some((seat, live.collect::<Vec<_>>())).filter(|(_, pages)| !pages.is_empty())
        });
        let run = |(seat, mut pages): (&Seat, Vec<(u64, &mut Buffer)>)| {
            let waiting = pages.split_off(pages.partition_point(|(page, _)| !seat.streams(*page)));
            let work = |buffer: &mut Buffer, page: u64| work(seat, buffer, page << pager.paging.inner_bits);
            pages.into_iter().try_for_each(|(page, buffer)| work(buffer, page))?;
            pager.stream(seat, waiting, data, work)
        };
        // Devices of one kind either only queue a pass, or share the host's threads.
        if pager.paging.shapes.len() == 1 && !pager.paging.streams {
            seats.into_iter().try_for_each(run)
        } else {
            threads::each(seats, run).map(drop)
        }
    }
}

/// On the page that has a first address.
fn run_on(buffer: &mut Buffer, passes: &[Pass], shape: usize, page: u64) -> Result<Vec<Sums>> {
    let mut all = Vec::new();
    for (pass, program) in passes.iter().enumerate() {
        let sums = buffer.run(program, page)?;
        all.extend((!program.probes.is_empty()).then_some(Sums { page, shape, pass, sums }));
    }
    Ok(all)
}
