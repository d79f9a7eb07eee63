//! The devices, host memory and ranks that a state may be spread over, and the making of a pager for them.

use std::sync::{Arc, Mutex};

use ketmill_device::{DeviceId, HostMemory};
use ketmill_kernel::{Precision, Shape};
use smallvec::SmallVec;

use super::deal::{Deal, FRAMES, MOST_PAGE_BITS, MOST_WIRES, deal};
use super::offer::{Budget, Offer, least_bits, shape_from_words, shape_to_words};
use super::{Opened, Pager, Seat, Share, Shortage};
use crate::cluster::{Topic, fingerprint};
use crate::plan::Paging;
use crate::{Cluster, Error, ErrorKind, Result};

/// A run that a GPU copies to the host is long against the start of a copy from the first of these sizes on. Host
/// memory is pinned at full speed from the second.
const RUN_BYTES: [u32; 2] = [2 << 20, 64 << 20];

#[derive(Clone)]
pub struct Site {
    /// This rank's, at least one.
    pub devices: Vec<Opened>,
    pub host: HostMemory,
    pub cluster: Cluster,
    pub squeeze: Option<Squeeze>,
    /// Whether there must be room for a second state.
    pub is_doubled: bool,
}

/// Makes a small state take the ways of a large one, to test them.
#[derive(Clone, Copy, Debug)]
pub struct Squeeze {
    /// A page is at most this many bits larger than the smallest.
    pub extra_bits: u32,
    /// Whether each device keeps just one page, and streams the others.
    pub streams: bool,
}

impl Site {
    pub fn new(devices: Vec<Opened>, host: HostMemory, cluster: Cluster) -> Self {
        Self { devices, host, cluster, squeeze: None, is_doubled: false }
    }

    /// Those of all ranks, with host memory for pages or without.
    fn offers(&self, wires: u32, precision: Precision, with_host: bool) -> Result<Vec<Offer>> {
        let mut words = Vec::new();
        for device in &self.devices {
            let streams = with_host
                && (device.info().id != DeviceId::CPU || self.squeeze.is_some_and(|squeeze| squeeze.streams));
            words.extend(
                Offer::new(
                    &**device,
                    &self.host,
                    streams,
                    &self.cluster,
                    wires + u32::from(self.is_doubled),
                    precision,
                )?
                .to_words(),
            );
        }
        let all = self.cluster.meet(Topic::Offers, words)?;
        let by_rank = all.iter().enumerate().flat_map(|(rank, words)| {
            words.as_chunks().0.iter().map(move |words| Offer::from_words(rank, words))
        });
        let mut offers: Vec<Offer> = by_rank.collect();
        for offer in offers.iter_mut().filter(|_| self.is_doubled) {
            offer.own.iter_mut().chain(offer.host.iter_mut().flatten()).for_each(|budget| budget.bytes /= 2);
        }
        if let Some(Squeeze { extra_bits, streams }) = self.squeeze {
            let bytes = u64::from(precision.amplitude_bytes()) << (least_bits(&offers) + extra_bits);
            for (number, offer) in offers.iter_mut().enumerate() {
                offer.largest_buffer = bytes;
                if streams {
                    offer.own[0] = Budget { key: fingerprint(number), bytes: (FRAMES + 1) * bytes };
                }
            }
        }
        Ok(offers)
    }

    /// A pager for states of so many wires, or what is lacking.
    pub fn place(
        &self,
        wires: u32,
        precision: Precision,
        may_stream: bool,
    ) -> Result<Result<Arc<Pager>, Shortage>> {
        let offers = self.offers(wires, precision, false)?;
        if let Some(deal) = deal(&offers, wires, precision, false) {
            return self.pager(&offers, &deal, precision).map(Ok);
        }
        // Asking the system what is free takes as long as a small run, so the host is asked only now, whatever the size.
        let offers = self.offers(MOST_WIRES, precision, true)?;
        if let Some(deal) = deal(&offers, wires, precision, may_stream) {
            return self.pager(&offers, &deal, precision).map(Ok);
        }
        let precisions = self.devices[0].info().precisions().collect();
        Ok(Err(Shortage { wires, is_doubled: self.is_doubled, precision, offers, precisions }))
    }

    /// The same for a rank that is alone, as if there were so many, each with these devices and no end of memory. It
    /// can only be rehearsed.
    pub fn imagine(&self, ranks: usize, wires: u32, precision: Precision) -> Result<Arc<Pager>> {
        let (own, endless) =
            (self.offers(0, precision, false)?, [1, 2, 3].map(|key| Budget { key, bytes: u64::MAX }));
        let on_rank = |rank| own.iter().map(move |&offer| Offer { rank, own: endless, ..offer });
        let offers: Vec<_> = (0..ranks).flat_map(on_rank).collect();
        let deal = deal(&offers, wires, precision, false).ok_or_else(|| {
            let limits =
                format!("{MOST_WIRES} qubits, and of 2^{MOST_PAGE_BITS} pages that each fit in a buffer");
            Error::new(
                ErrorKind::Memory,
                format_args!("{wires} qubits in superposition are past the limits of {limits}"),
            )
        })?;
        self.pager(&offers, &deal, precision)
    }

    fn pager(&self, offers: &[Offer], deal: &Deal, precision: Precision) -> Result<Arc<Pager>> {
        let &Deal { wires, inner_bits, ref counts, most_states } = deal;
        let own = self.devices.iter().flat_map(|device| shape_to_words(device.shape(precision, inner_bits)));
        let told = self.cluster.pooled(Topic::Shapes, own.collect())?;
        // Imagined ranks are like this one.
        let told = told.as_chunks().0.iter().map(|&words| shape_from_words(words)).cycle();

        let (mut devices, mut first, mut seated) = (self.devices.iter(), 0, Vec::new());
        for ((offer, &[pages, host_pages]), shape) in offers.iter().zip(counts).zip(told) {
            let device = (offer.rank == self.cluster.rank()).then(|| devices.next().cloned()).flatten();
            let share = Share { rank: offer.rank, device: offer.id, pages, host_pages };
            let seat = Seat { share, first, shape: 0, speed: offer.speed, device, frames: Mutex::default() };
            first += pages + host_pages;
            seated.extend((pages + host_pages > 0).then_some((seat, shape)));
        }
        // The slowest device leads, as the others take more passes.
        let slowest = seated.iter().min_by(|a, b| a.0.speed.bytes.total_cmp(&b.0.speed.bytes));
        let mut shapes: SmallVec<[Shape; 1]> = slowest.map(|(_, shape)| *shape).into_iter().collect();
        let number = |(seat, shape): (Seat, Shape)| {
            shapes.extend((!shapes.contains(&shape)).then_some(shape));
            Seat { shape: shapes.iter().position(|&known| known == shape).unwrap_or_default(), ..seat }
        };
        let seats: Vec<Seat> = seated.into_iter().map(number).collect();

        let low_bits = shapes.iter().map(|shape| shape.low_bits).max().unwrap_or_default();
        let streams = seats.iter().any(|seat| seat.share.host_pages > 0);
        let run_bits = match !streams && moves_short_runs(&seats, self.cluster.size() == 1) {
            true => low_bits,
            false => long_run_bits(wires, inner_bits, precision).max(low_bits),
        };
        let device = seats.iter().find_map(|seat| seat.device.as_ref()).unwrap_or(&self.devices[0]);
        Ok(Arc::new(Pager {
            paging: Paging { wires, inner_bits, run_bits, shapes, streams },
            precision,
            cluster: self.cluster.clone(),
            most_states,
            device: Arc::clone(device),
            seats,
            host: self.host.clone(),
            blocks: Mutex::default(),
        }))
    }
}

/// Whether no GPU has to copy through the host. Every rank gets the same answer.
fn moves_short_runs(seats: &[Seat], is_alone: bool) -> bool {
    let reach =
        |a: &Seat, b: &Seat| a.device.as_ref().zip(b.device.as_ref()).is_some_and(|(a, b)| a.reaches(&**b));
    seats.iter().all(|seat| seat.share.device == DeviceId::CPU)
        || seats.len() == 1
        || is_alone && seats.iter().all(|a| seats.iter().all(|b| reach(a, b)))
}

/// Runs are as long as is useful, but leave enough bits above them for an exchange to swap all that number the pages.
fn long_run_bits(wires: u32, inner_bits: u32, precision: Precision) -> u32 {
    let [above_short, above_long] =
        RUN_BYTES.map(|bytes| inner_bits.saturating_sub((bytes / precision.amplitude_bytes()).ilog2()));
    inner_bits - (wires - inner_bits).max(above_long).min(above_short.max(3)).max(2)
}
