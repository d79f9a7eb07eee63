//! What to say if a state does not fit.

use bytesize::ByteSize;
use ketmill_kernel::Precision;

use super::deal::{FRAMES, MOST_PAGE_BITS, MOST_WIRES, deal, room};
use super::offer::{Budgets, Offer, least_bits};
use crate::{Error, ErrorKind};

pub struct Shortage {
    pub(super) wires: u32,
    /// Whether two states were asked for. The offers are then for one.
    pub(super) is_doubled: bool,
    pub(super) precision: Precision,
    pub(super) offers: Vec<Offer>,
    /// Those that could be asked for instead.
    pub(super) precisions: Vec<Precision>,
}

impl Shortage {
    /// The free bytes on the devices and in host memory together.
    pub fn room(&self) -> u64 {
        room(&self.offers).iter().sum()
    }

    fn most_qubits(&self, precision: Precision) -> u32 {
        let amplitudes = self.room() / u64::from(precision.amplitude_bytes());
        let bound = amplitudes.max(1).ilog2().min(MOST_WIRES);
        (1..=bound).rev().find(|&wires| deal(&self.offers, wires, precision, true).is_some()).unwrap_or(0)
    }

    fn holders(&self) -> String {
        match &self.offers[..] {
            [only] => format!("{} has", only.id),
            [.., last] if last.rank > 0 => format!("the devices of the {} ranks have", last.rank + 1),
            all => format!("{} have", Vec::from_iter(all.iter().map(|offer| offer.id.to_string())).join(",")),
        }
    }

    pub fn error(&self, fits_cpu: bool) -> Error {
        let Self { wires, precision, .. } = *self;
        let least_bits = least_bits(&self.offers);
        let (qubits, amplitude_bits) = (wires.max(least_bits), precision.amplitude_bytes().ilog2());
        let is_capped = |[limit, memory, _]: Budgets| limit.bytes < memory.bytes;
        let own_capped = self.offers.iter().any(|offer| is_capped(offer.own));
        let host_capped = self.offers.iter().filter_map(|offer| offer.host).any(is_capped);
        let remedy = if precision == Precision::F64 && qubits <= self.most_qubits(Precision::F32) {
            "precision f32 needs half as much, and fits".to_owned()
        } else if fits_cpu {
            "it fits on the device cpu".to_owned()
        } else if own_capped || host_capped {
            format!("raise {} limit", if own_capped && host_capped { "either" } else { "that" })
        } else {
            let limits = self.precisions.iter().map(|&each| format!("{} in {each}", self.most_qubits(each)));
            format!(
                "use devices with more memory, or fewer qubits: at most {}",
                Vec::from_iter(limits).join(", ")
            )
        };

        let (bits, twice) = (
            qubits + amplitude_bits + u32::from(self.is_doubled),
            if self.is_doubled { "two states of " } else { "" },
        );
        let (bytes, [own, host]) =
            (1u64.checked_shl(bits), room(&self.offers).map(|bytes| bytes << u32::from(self.is_doubled)));
        let needed = bytes.map_or_else(|| format!("2^{bits} bytes"), size);
        let mut text = format!(
            "{twice}{wires} qubits in superposition need {needed} in {precision}, and {} {} free",
            self.holders(),
            size(own)
        );
        text += if own_capped { " within the memory limit" } else { "" };
        if host > 0 || host_capped {
            text += &format!(", with {} for pages in host memory", size(host));
            text += if host_capped { " within the limit on that" } else { "" };
        }
        if bytes.is_some_and(|bytes| bytes <= own + host) {
            text += &format!(
                ", but not in up to 2^{MOST_PAGE_BITS} whole pages of {} or more, with {FRAMES} to spare on each GPU if any stream",
                ByteSize(1 << (least_bits + amplitude_bits))
            );
        }
        Error::new(ErrorKind::Memory, format_args!("{text}; {remedy}"))
    }
}

fn size(bytes: u64) -> String {
    format!("{bytes} bytes ({})", ByteSize(bytes))
}
