//! Where each wire is in the buffer.

use ketmill_kernel::{AddressBit, Pattern, Subcube};
use num_complex::Complex64;

use super::gate::{Wire, set_of};

/// The map from wires to address bits, which every pass may change, and what is known without reading.
///
/// A wire that no step has targeted since it began or collapsed has one stored value. The addresses with
/// the other value count as zero and are never read, so such a wire halves the work.
#[derive(Clone, PartialEq)]
pub struct Layout {
    pub bits: Vec<AddressBit>,
    /// The wires that take both values.
    pub live: u64,
    /// The stored values of the others.
    pub values: u64,
    /// The factor that normalises the stored amplitudes.
    pub scale: f64,
    /// The phase that the passes have left out.
    pub phase: Complex64,
}

impl Layout {
    /// For a buffer whose first amplitude is one.
    pub fn new(wires: u32) -> Self {
        Self {
            bits: (0..wires as u8).map(AddressBit).collect(),
            live: 0,
            values: 0,
            scale: 1.0,
            phase: Complex64::ONE,
        }
    }

    pub fn all(&self) -> u64 {
        (1 << self.bits.len()) - 1
    }

    pub fn bit(&self, wire: Wire) -> AddressBit {
        self.bits[wire.index()]
    }

    /// The address in which just these wires are one.
    pub fn address(&self, wires: u64) -> u64 {
        Wire::all_in(wires).fold(0, |address, wire| address | self.bit(wire).mask())
    }

    /// The wires at these address bits.
    pub fn at(&self, address: u64) -> u64 {
        set_of(Wire::all_in(self.all()).filter(|&wire| self.bit(wire).mask() & address != 0))
    }

    /// The wires at the lowest address bits.
    pub fn below(&self, bits: u32) -> u64 {
        self.at(Subcube::below(bits).free)
    }

    /// Swaps the address bits of the wires of two sets, in pairs and in order, as far as the smaller goes.
    pub fn swap(&mut self, a: u64, b: u64) {
        self.by_address(a).zip(self.by_address(b)).for_each(|(a, b)| self.bits.swap(a.index(), b.index()));
    }

    pub fn address_test(&self, when: Pattern) -> Pattern {
        Pattern { mask: self.address(when.mask), value: self.address(when.value) }
    }

    /// The addresses that hold data.
    pub fn cube(&self) -> Subcube {
        Subcube { origin: self.address(self.values & !self.live), free: self.address(self.live) }
    }

    /// Some wires, in the order of their address bits.
    pub fn by_address(&self, wires: u64) -> impl Iterator<Item = Wire> + use<> {
        let mut at = [Wire(0); 64];
        Wire::all_in(wires).for_each(|wire| at[usize::from(self.bit(wire).0)] = wire);
        ketmill_kernel::ones(self.address(wires)).map(move |bit| at[bit as usize])
    }

    /// Deals the address bits of these wires out again, the lowest to the first.
    pub fn reassign(&mut self, order: &[Wire]) {
        let bits = self.address(set_of(order.iter().copied()));
        for (wire, bit) in order.iter().zip(ketmill_kernel::ones(bits)) {
            self.bits[wire.index()] = AddressBit(bit as u8);
        }
    }
}
