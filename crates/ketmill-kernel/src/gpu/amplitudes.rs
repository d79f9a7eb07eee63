//! A kernel's view of a buffer of amplitudes, whatever their format.

use super::builder::{Array, Builder, Integer, Real, Value};
use crate::Precision;

/// A real and an imaginary part.
pub type Complex<'b> = [Value<'b, Real>; 2];

#[derive(Clone, Copy)]
pub enum Amplitudes<const WRITABLE: bool> {
    Full(Array<u64, Real, 2, WRITABLE>),
    Half(Array<u64, u32, 1, WRITABLE>),
}

impl<const WRITABLE: bool> Amplitudes<WRITABLE> {
    /// Declares the next buffer.
    pub fn new(b: &Builder) -> Self {
        if b.config.precision == Precision::F16 { Self::Half(b.buffer()) } else { Self::Full(b.buffer()) }
    }

    pub fn load(self, address: Value<'_, u64>) -> Complex<'_> {
        match self {
            Self::Full(buffer) => buffer.load(address, 0),
            Self::Half(buffer) => buffer.load(address, 0)[0].unpack(),
        }
    }
}

impl Amplitudes<true> {
    pub fn store<'b>(self, address: Value<'b, u64>, [re, im]: Complex<'b>) {
        match self {
            Self::Full(buffer) => buffer.store(address, [re, im]),
            Self::Half(buffer) => buffer.store(address, [re.pack(im)]),
        }
    }
}

/// Visits the number of each of a thread's registers with its address: the XOR of `origin` and the `mask` of every bit that is
/// set, those of the thread first. Gray-code order makes that one XOR a register.
pub fn each_address<'b, A: Integer>(
    b: &'b Builder,
    thread: Value<'b, u32>,
    origin: Value<'b, A>,
    mask: impl Fn(u32) -> Value<'b, A>,
    mut visit: impl FnMut(u32, Value<'b, A>),
) {
    let threads = b.config.thread_bits;
    let mut address =
        (0..threads).fold(origin, |address, bit| address ^ mask(bit).or_zero(thread.has_bit(bit)));
    let slots: Vec<_> = (0..b.config.register_bits).map(|slot| mask(threads + slot)).collect();
    for step in 0..1u32 << b.config.register_bits {
        if step > 0 {
            address = address ^ slots[step.trailing_zeros() as usize];
        }
        visit(step ^ step >> 1, address);
    }
}
