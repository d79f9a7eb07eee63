//! Chooses the size of the pages, and how many each device gets. It is pure, so all ranks come to the same.
//!
//! Fewer pages mean fewer exchanges, so there are only as many as it takes to fit and to keep the devices about
//! equally busy. Host memory is the last resort.

use ketmill_kernel::Precision;

use super::offer::{Budget, Budgets, Offer, least_bits};

/// A page streams in while another is worked on and a third streams out.
pub const FRAMES: u64 = 3;

/// The bytes of a state must fit in 64 bits.
pub const MOST_WIRES: u32 = 59;
pub const MOST_PAGE_BITS: u32 = 16;

/// How many more bits than the fewest may number the pages, to fill uneven memories and to balance uneven work.
const FITTING_BITS: u32 = 6;
const BALANCING_BITS: usize = 3;
/// More pages are worth it only if they are faster by this factor.
const IMBALANCE: f64 = 1.25;

/// Each device streams about `2^STREAM_BITS` pages, so that the first and the last, which overlap with no other, matter little.
const STREAM_BITS: u32 = 4;

#[derive(Debug)]
pub struct Deal {
    pub wires: u32,
    pub inner_bits: u32,
    /// For each offer, its pages on the device and in host memory.
    pub counts: Vec<[u64; 2]>,
    /// See [`Pager::most_states`](super::Pager::most_states).
    pub most_states: u64,
}

/// Each budget, and what one state has taken of it.
struct Accounts(Vec<(Budget, u64)>);

/// The accounts that a page is charged to.
type Numbers = [usize; 3];

impl Accounts {
    /// Also gives the accounts of each offer's pages: on the device, and in host memory.
    fn of(offers: &[Offer]) -> (Self, Vec<[Option<Numbers>; 2]>) {
        let mut accounts = Self(Vec::new());
        let mut open = |budgets: Option<Budgets>| Some(budgets?.map(|budget| accounts.open(budget)));
        let numbers = offers.iter().map(|offer| [Some(offer.own), offer.host].map(&mut open)).collect();
        (accounts, numbers)
    }

    /// Of those who tell of one budget, the one who knows least sees the most.
    fn open(&mut self, budget: Budget) -> usize {
        let number = self.0.iter().position(|(known, _)| known.key == budget.key).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(number + 1), (budget, 0));
        self.0[number].0.bytes = self.0[number].0.bytes.min(budget.bytes);
        number
    }

    fn left(&self, numbers: Option<Numbers>) -> u64 {
        numbers.iter().flatten().map(|&number| self.0[number].0.bytes - self.0[number].1).min().unwrap_or(0)
    }

    fn take(&mut self, numbers: Option<Numbers>, bytes: u64) -> u64 {
        numbers.iter().flatten().for_each(|&number| self.0[number].1 += bytes);
        bytes
    }
}

/// The free bytes on the devices, and in host memory beside those, if pages could be of any size.
pub fn room(offers: &[Offer]) -> [u64; 2] {
    let (mut accounts, numbers) = Accounts::of(offers);
    [0, 1].map(|place| {
        numbers.iter().map(|numbers| accounts.take(numbers[place], accounts.left(numbers[place]))).sum()
    })
}

/// A state has at least the wires of the smallest page. `None` if it does not fit.
pub fn deal(offers: &[Offer], wires: u32, precision: Precision, may_stream: bool) -> Option<Deal> {
    let least_bits = least_bits(offers);
    let wires = Some(wires.max(least_bits)).filter(|&wires| wires <= MOST_WIRES)?;
    let amplitudes =
        offers.iter().map(|offer| offer.largest_buffer / u64::from(precision.amplitude_bytes())).min()?;
    let (most, to_share) =
        ((wires - least_bits).min(MOST_PAGE_BITS), offers.len().next_power_of_two().ilog2());
    let fewest = wires.saturating_sub(amplitudes.checked_ilog2()?).max(to_share.min(most));
    let with = |page_bits, streams| deal_pages(offers, wires, wires - page_bits, precision, streams);

    let (further, choices) = if offers.len() == 1 { (0, 1) } else { (FITTING_BITS, 1 + BALANCING_BITS) };
    let deals = (fewest..=most.min(fewest + further)).filter_map(|page_bits| with(page_bits, false));
    let timed: Vec<_> = deals.take(choices).map(|deal| (deal.busiest(offers), deal)).collect();
    let best = timed.iter().map(|(time, _)| *time).fold(f64::INFINITY, f64::min);
    timed.into_iter().find_map(|(time, deal)| (time <= IMBALANCE * best).then_some(deal)).or_else(|| {
        let first = fewest.max((to_share + STREAM_BITS).min(most));
        (first..=most).filter(|_| may_stream).find_map(|page_bits| with(page_bits, true))
    })
}

impl Deal {
    /// In proportion to the time that the slowest device takes for a pass.
    fn busiest(&self, offers: &[Offer]) -> f64 {
        let times = self
            .counts
            .iter()
            .zip(offers)
            .map(|(count, offer)| (count[0] << self.inner_bits) as f64 / offer.speed.bytes);
        times.fold(0.0, f64::max)
    }
}

fn deal_pages(
    offers: &[Offer],
    wires: u32,
    inner_bits: u32,
    precision: Precision,
    streams: bool,
) -> Option<Deal> {
    let (bytes, (mut accounts, numbers)) =
        (u64::from(precision.amplitude_bytes()) << inner_bits, Accounts::of(offers));
    for &[own, _] in numbers.iter().filter(|[_, host]| streams && host.is_some()) {
        let frames = bytes.checked_mul(FRAMES).filter(|&frames| frames <= accounts.left(own))?;
        own.iter().flatten().for_each(|&number| accounts.0[number].0.bytes -= frames);
    }

    let (mut counts, mut left) = (vec![[0; 2]; offers.len()], 1u64 << (wires - inner_bits));
    for place in 0..=usize::from(streams) {
        // Every device gets a page if there are enough, and then the next goes to the one that would end first.
        let rate = |seat: usize| [offers[seat].speed.bytes, offers[seat].speed.link_bytes][place];
        let end = |counts: &[[u64; 2]], seat: usize| match counts[seat][place] {
            0 => 0.0,
            count => (count + 1) as f64 / rate(seat),
        };
        while left > 0 {
            let open = (0..offers.len()).filter(|&seat| bytes <= accounts.left(numbers[seat][place]));
            let Some(seat) = open.min_by(|&a, &b| end(&counts, a).total_cmp(&end(&counts, b))) else { break };
            accounts.take(numbers[seat][place], bytes);
            (counts[seat][place], left) = (counts[seat][place] + 1, left - 1);
        }
    }
    let most_states =
        accounts.0.iter().filter_map(|(budget, taken)| (budget.bytes / 2).checked_div(*taken)).min()?;
    (left == 0).then_some(Deal { wires, inner_bits, counts, most_states: most_states.max(1) })
}
