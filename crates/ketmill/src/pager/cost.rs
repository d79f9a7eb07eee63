//! What the planner's orders cost where the pages are: bytes, time and memory.

use std::collections::HashMap;

use ketmill_kernel::{Pass, Subcube};

use super::deal::FRAMES;
use super::{Pager, Seat};
use crate::plan::{Exchange, Order, Round};

/// The bytes a second at which host memory is first touched, pinned and released.
const PINNING_BYTES: f64 = 12e9;

/// A pairing takes about as long as so many reads of its amplitudes.
const READS_OF_A_PAIRING: f64 = 6.0;

/// What moves between the pages of a state, and between them and their devices. The sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// How often some qubits within the pages change places with qubits that number them.
    pub exchanges: u64,
    /// From one buffer of a device to another.
    pub within_devices: u64,
    /// From one device or rank to another.
    pub between_devices: u64,
    /// Between a device and its pages in host memory, in both directions.
    pub with_host: u64,
}

impl Traffic {
    pub(crate) fn absorb(&mut self, other: Self) {
        let own =
            [&mut self.exchanges, &mut self.within_devices, &mut self.between_devices, &mut self.with_host];
        let others = [other.exchanges, other.within_devices, other.between_devices, other.with_host];
        own.into_iter().zip(others).for_each(|(own, other)| *own = own.saturating_add(other));
    }
}

/// The pages of a seat that hold data: on its device, and in host memory.
fn live_pages(seat: &Seat, numbers: Subcube) -> [u64; 2] {
    seat.pages_in(numbers).fold([0; 2], |[own, host], page| {
        [own + u64::from(!seat.streams(page)), host + u64::from(seat.streams(page))]
    })
}

impl Pager {
    fn bytes(&self, cube: Subcube) -> u64 {
        cube.size() * u64::from(self.precision.amplitude_bytes())
    }

    /// What one page that streams takes to its device, and back.
    fn round_trip(&self, round: Round) -> [u64; 2] {
        [round.passes[0][0].source, round.after]
            .map(|cube| self.bytes(cube.within(self.inner()).in_runs(self.paging.run_bits)))
    }

    /// Visits each part that an exchange copies, with its page before and after, and its bytes.
    fn each_copy(&self, exchange: Exchange, mut visit: impl FnMut([u64; 2], u64)) {
        for pair in self.pairs(exchange).flatten() {
            let ([from, to], seats) = (pair.pages, pair.pages.map(|page| self.seat_of(page)));
            // Host memory only changes hands.
            if seats[0].streams(from) && seats[1].streams(to) && seats[0].share.rank == seats[1].share.rank {
                continue;
            }
            let bytes = self.bytes(Subcube { origin: 0, free: exchange.part }.in_runs(self.paging.run_bits));
            [[from, to], [to, from]]
                .into_iter()
                .take(1 + usize::from(pair.both_ways))
                .for_each(|pages| visit(pages, bytes));
        }
    }

    /// The passes of an order that this rank's first device would run.
    pub fn passes_of_device<'a>(&self, order: Order<'a>) -> &'a [Pass] {
        match (order, self.seats.iter().find(|seat| seat.device.is_some())) {
            (Order::Run(round), Some(seat)) => round.passes[seat.shape],
            _ => &[],
        }
    }

    pub fn count(&self, order: Order, traffic: &mut Traffic) {
        let add = |sum: &mut u64, bytes: u64| *sum = sum.saturating_add(bytes);
        match order {
            Order::Run(round) if self.paging.streams => {
                let numbers = round.after.runs(self.paging.inner_bits);
                let pages: u64 = self.seats.iter().map(|seat| live_pages(seat, numbers)[1]).sum();
                add(&mut traffic.with_host, pages * self.round_trip(round).iter().sum::<u64>());
            }
            Order::Run(_) => {}
            Order::Sweep(sweep) => {
                let (numbers, spans) =
                    (sweep.cube.runs(self.paging.inner_bits), sweep.changed() & !self.inner() != 0);
                let moved = self.seats.iter().map(|seat| live_pages(seat, numbers));
                let pages: u64 = moved.map(|[own, host]| host + if spans { own } else { 0 }).sum();
                add(
                    &mut traffic.with_host,
                    2 * pages * self.bytes(sweep.data.within(self.inner()).in_runs(self.paging.run_bits)),
                );
            }
            Order::Exchange(exchange) => {
                traffic.exchanges += 1;
                self.each_copy(exchange, |pages, bytes| {
                    let sum = if self.seat_number(pages[0]) != self.seat_number(pages[1]) {
                        &mut traffic.between_devices
                    } else if pages.iter().any(|&page| self.seat_of(page).streams(page)) {
                        &mut traffic.with_host
                    } else {
                        &mut traffic.within_devices
                    };
                    add(sum, bytes);
                });
            }
        }
    }

    /// The time of the device that takes longest, given that of each seat.
    fn slowest(&self, seconds: impl Iterator<Item = f64>) -> f64 {
        let mut by_device = HashMap::new();
        for (seat, seconds) in self.seats.iter().zip(seconds) {
            *by_device.entry((seat.share.rank, seat.share.device)).or_insert(0.0) += seconds;
        }
        by_device.into_values().fold(0.0, f64::max)
    }

    /// An estimate.
    pub fn seconds(&self, order: Order) -> f64 {
        let round = match order {
            Order::Run(round) => round,
            Order::Exchange(exchange) => return self.seconds_of_exchange(exchange),
            Order::Sweep(sweep) => {
                return self.seconds_of_read(
                    sweep.cube,
                    READS_OF_A_PAIRING * (sweep.visits() * sweep.cube.size()) as f64,
                );
            }
        };
        let numbers = round.after.runs(self.paging.inner_bits);
        self.slowest(self.seats.iter().map(|seat| {
            let of_pass = |pass: &Pass| {
                let [loaded, stored] = pass.traffic().map(|amplitudes| (amplitudes / numbers.size()) as f64);
                seat.speed.seconds(self.precision, stored * pass.multiply_adds(), loaded + stored, 0.0)
            };
            let of_page: f64 = round.passes[seat.shape].iter().map(of_pass).sum();
            let [own, host] = live_pages(seat, numbers).map(|pages| pages as f64);
            let trip =
                if host > 0.0 { self.round_trip(round)[1] as f64 / seat.speed.link_bytes } else { 0.0 };
            ((own + host) * of_page).max((host + 1.0) * trip)
        }))
    }

    fn seconds_of_exchange(&self, exchange: Exchange) -> f64 {
        let mut seconds = vec![0.0; self.seats.len()];
        self.each_copy(exchange, |pages, bytes| {
            let [from, to] = pages.map(|page| self.seat_of(page));
            let is_within = from.share.device == to.share.device && self.is_direct(pages);
            let rate = if is_within {
                from.speed.bytes / 2.0
            } else {
                from.speed.link_bytes.min(to.speed.link_bytes)
            };
            seconds[self.seat_number(pages[0])] += bytes as f64 / rate;
        });
        self.slowest(seconds.into_iter())
    }

    /// The same for a read of so many amplitudes of a cube.
    pub fn seconds_of_read(&self, cube: Subcube, amplitudes: f64) -> f64 {
        let numbers = cube.runs(self.paging.inner_bits);
        self.slowest(self.seats.iter().map(|seat| {
            let [own, host] =
                live_pages(seat, numbers).map(|pages| amplitudes * pages as f64 / numbers.size() as f64);
            let on_host = host * f64::from(self.precision.amplitude_bytes()) / seat.speed.link_bytes;
            seat.speed.seconds(self.precision, 2.0 * own, own, 1.0) + on_host
        }))
    }

    /// The most bytes that so many states take on any device, and in the host memory of any rank.
    pub fn peak_memory(&self, states: u64) -> [u64; 2] {
        let (mut own, mut host) = (HashMap::new(), HashMap::new());
        for Seat { share, .. } in &self.seats {
            *own.entry((share.rank, share.device)).or_insert(0) +=
                states * share.pages + share.host_pages.min(FRAMES);
            *host.entry(share.rank).or_insert(0) += states * share.host_pages;
        }
        [own.into_values().max(), host.into_values().max()]
            .map(|pages| self.page_spec().bytes().saturating_mul(pages.unwrap_or(0)))
    }

    /// An estimate of the time to get the host memory of one state.
    pub fn seconds_of_pinning(&self) -> f64 {
        self.peak_memory(1)[1] as f64 / PINNING_BYTES
    }
}
