//! Carries out an exchange in place: directly where two pages reach each other, and else in pieces through the host.

use std::sync::Arc;

use ketmill_device::{Buffer, HostBlock, threads};
use ketmill_kernel::{Subcube, Trade, deposit};

use super::{Pager, Pages};
use crate::cluster::Topic;
use crate::plan::Exchange;
use crate::{Result, lock};

const PIECE_BYTES: u64 = 32 << 20;

/// Less than this is copied before a thread would have started.
const THREAD_BYTES: usize = 1 << 20;

/// Two parts that change places. The first holds data.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub pages: [u64; 2],
    /// Within the pages.
    origins: [u64; 2],
    free: u64,
    /// Whether the second holds data too.
    pub both_ways: bool,
}

/// One page's end of a pair that goes through the host.
struct End<'a> {
    buffer: &'a mut Buffer,
    origin: u64,
    sends: bool,
    receives: bool,
    leaving: &'a mut HostBlock,
    arrived: &'a mut HostBlock,
}

/// How a part is cut.
#[derive(Clone, Copy)]
struct Pieces {
    /// The address bits within a piece, and those that number the pieces.
    within: u64,
    across: u64,
    bytes: usize,
}

impl Pieces {
    fn count(self) -> u64 {
        1 << self.across.count_ones()
    }
}

impl End<'_> {
    /// Takes out the piece of this number, and meanwhile puts the arrived one in the place of that before it.
    fn step(&mut self, pieces: Pieces, number: u64) -> Result<()> {
        let cube =
            |number| Subcube { origin: self.origin | deposit(number, pieces.across), free: pieces.within };
        let leaving = (self.sends && number < pieces.count())
            .then(|| (cube(number), &mut self.leaving[..pieces.bytes]));
        let arriving =
            (self.receives && number > 0).then(|| (cube(number - 1), &self.arrived[..pieces.bytes]));
        Ok(self.buffer.relay(leaving, arriving)?)
    }
}

impl Pager {
    /// The pairs of an exchange, in turns in each of which a page has one at most.
    pub(super) fn pairs(
        &self,
        exchange: Exchange,
    ) -> impl Iterator<Item = impl Iterator<Item = Pair> + use<>> + use<> {
        let (inner_bits, inner) = (self.paging.inner_bits, self.inner());
        exchange.turns().map(move |turn| {
            turn.map(move |parts| Pair {
                pages: parts.map(|address| address >> inner_bits),
                origins: parts.map(|address| address & inner),
                free: exchange.part,
                both_ways: exchange.source.contains(parts[1]),
            })
        })
    }

    /// Whether two pages of this rank can trade.
    pub(super) fn is_direct(&self, pages: [u64; 2]) -> bool {
        let [a, b] = pages.map(|page| (self.seat_of(page).device.as_ref(), self.seat_of(page).streams(page)));
        match (a, b) {
            ((Some(a), false), (Some(b), false)) => a.reaches(&**b) && b.reaches(&**a),
            ((Some(_), a), (Some(_), b)) => a && b,
            _ => false,
        }
    }

    fn piece_bytes(&self) -> u64 {
        PIECE_BYTES.min(self.page_spec().bytes() / 2)
    }

    fn pieces(&self, pair: Pair) -> Pieces {
        let (free, amplitude) =
            (pair.free | Subcube::below(self.paging.run_bits).free, self.precision.amplitude_bytes());
        let within = deposit(self.piece_bytes() / u64::from(amplitude) - 1, free);
        Pieces { within, across: free & !within, bytes: (amplitude as usize) << within.count_ones() }
    }

    /// Lends memory for so many pieces.
    fn with_blocks<const N: usize>(
        &self,
        work: impl FnOnce(&mut [HostBlock; N]) -> Result<()>,
    ) -> Result<()> {
        let block = |_| {
            let kept = lock(&self.blocks).pop();
            kept.map_or_else(|| HostBlock::new(self.piece_bytes(), &*self.device), Ok)
        };
        let mut blocks = (0..N).map(block).collect::<Result<Vec<_>, _>>()?;
        let outcome = work(blocks.first_chunk_mut().expect("there are so many"));
        lock(&self.blocks).extend(blocks);
        outcome
    }

    fn end<'a>(
        &self,
        pair: Pair,
        side: usize,
        buffer: &'a mut Buffer,
        [leaving, arrived]: [&'a mut HostBlock; 2],
    ) -> End<'a> {
        let origin = pair.origins[side] >> self.paging.run_bits << self.paging.run_bits;
        let (sends, receives) = (side == 0 || pair.both_ways, side == 1 || pair.both_ways);
        End { buffer, origin, sends, receives, leaving, arrived }
    }

    fn trade_here(&self, pair: Pair, [first, second]: [&mut Buffer; 2]) -> Result<()> {
        let Pair { origins: [from, to], free, both_ways, .. } = pair;
        if self.is_direct(pair.pages) {
            return Ok(second.trade(first, Trade { origins: [to, from], free, both_ways })?);
        }
        self.with_blocks(|[w, x, y, z]| {
            let (mut a, mut b) = (self.end(pair, 0, first, [w, x]), self.end(pair, 1, second, [y, z]));
            let pieces = self.pieces(pair);
            for number in 0..=pieces.count() {
                let step = |end: &mut End| end.step(pieces, number);
                if pieces.bytes < THREAD_BYTES {
                    [&mut a, &mut b].into_iter().try_for_each(step)?;
                } else {
                    threads::each([&mut a, &mut b], step)?;
                }
                std::mem::swap(a.leaving, b.arrived);
                std::mem::swap(b.leaving, a.arrived);
            }
            Ok(())
        })
    }
}

impl Pages {
    pub(super) fn exchange(&mut self, exchange: Exchange) -> Result<()> {
        let pager = Arc::clone(&self.pager);
        if pager.cluster.size() == 1 {
            return pager.pairs(exchange).try_for_each(|turn| self.trade_near(turn.collect()));
        }
        // With the blocks at hand, nothing can keep this rank from making the trades that the meeting announces.
        pager.with_blocks(|blocks| {
            pager.cluster.meet(Topic::Trades, Vec::new())?;
            let mut outcome = Ok(());
            for turn in pager.pairs(exchange) {
                let mut near = Vec::new();
                // All ranks take their pairs in one order, so the first that is not done can always go on.
                for pair in turn {
                    match pair.pages.map(|page| pager.is_here(page)) {
                        [true, true] => near.push(pair),
                        [false, false] => {}
                        [_, is_second] => outcome = self.trade_far(pair, is_second.into(), blocks, outcome),
                    }
                }
                outcome = outcome.and_then(|()| self.trade_near(near));
            }
            outcome
        })
    }

    fn trade_near(&mut self, mut pairs: Vec<Pair>) -> Result<()> {
        let (pager, mut buffers) = (&self.pager, Vec::from_iter(self.buffers.iter_mut().map(Option::as_mut)));
        // Pairs that are at work together should be on different devices.
        pairs.sort_by_key(|pair| pair.pages[0] - pager.seat_of(pair.pages[0]).first);
        let mut take =
            |page: u64| buffers[page as usize].take().expect("a page has a buffer, and one pair in a turn");
        let tasks = pairs.into_iter().map(|pair| (pair, pair.pages.map(&mut take))).collect();
        let seats = pager.seats.iter().filter(|seat| seat.device.is_some());
        threads::share(seats, tasks, |_, (pair, buffers)| pager.trade_here(pair, buffers))
    }

    /// After a failure, it only keeps the other rank from waiting.
    fn trade_far(
        &mut self,
        pair: Pair,
        side: usize,
        blocks: &mut [HostBlock; 2],
        mut outcome: Result<()>,
    ) -> Result<()> {
        let pager = &self.pager;
        let (pieces, peer) = (pager.pieces(pair), pager.seat_of(pair.pages[1 - side]).share.rank);
        let buffer = self.buffers[pair.pages[side] as usize].as_mut().expect("a page has a buffer");
        let mut end = pager.end(pair, side, buffer, blocks.each_mut());
        let [sent, received] = [end.sends, end.receives].map(|does| if does { pieces.bytes } else { 0 });
        for number in 0..=pieces.count() {
            outcome = outcome.and_then(|()| end.step(pieces, number));
            if number < pieces.count() {
                pager.cluster.trade(peer, &end.leaving[..sent], &mut end.arrived[..received]);
            }
        }
        outcome
    }
}
