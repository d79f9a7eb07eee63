//! Factors a number by Shor's algorithm: `cargo run --release --example shor -- [NUMBER [DEVICE]]`.
//!
//! The period comes from phase estimation on a live register. One control qubit is measured and used again for each bit of the
//! phase, so a number of `n` bits takes `n + 1` qubits.

use std::f64::consts::PI;
use std::time::Instant;

use ketmill::{Gate, Simulator};

fn divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { divisor(b, a % b) }
}

fn power(base: u64, exponent: u64, modulus: u64) -> u64 {
    (0..64)
        .rev()
        .fold(1, |power, bit| power * power % modulus * [1, base][(exponent >> bit & 1) as usize] % modulus)
}

/// A random multiple of `2^bits / period`, to the nearest integer or so.
fn estimate_phase(simulator: &Simulator, base: u64, number: u64, bits: u32) -> ketmill::Result<u64> {
    let width = number.ilog2() as usize + 1;
    let (mut register, control, mut phase) = (simulator.register(width + 1)?, width, 0);
    register.x(0)?;
    for bit in 0..bits {
        let multiply = Gate::modular_multiply(width, base, number).pow(f64::from(bits - 1 - bit).exp2());
        register.h(control)?.gate(multiply.controlled(1), [control].into_iter().chain(0..width))?;
        register.p(-PI * phase as f64 / f64::from(bit).exp2(), control)?.h(control)?;
        phase |= u64::from(register.reset(control)?) << bit;
    }
    Ok(phase)
}

/// The last denominator below `limit` in the continued fraction of a ratio.
fn denominator(mut above: u64, mut below: u64, limit: u64) -> u64 {
    let (mut earlier, mut last) = (1u64, 0u64);
    while below > 0 && (above / below).saturating_mul(last).saturating_add(earlier) < limit {
        (earlier, last) = (last, above / below * last + earlier);
        (above, below) = (below, above % below);
    }
    last
}

/// `None` if many bases have failed, as all do for a prime or a power of one.
fn factor(simulator: &Simulator, number: u64) -> ketmill::Result<Option<u64>> {
    let bits = 2 * (number.ilog2() + 1);
    // A base that shares a factor with the number would give that away.
    for base in (2..number).filter(|&base| divisor(base, number) == 1).take(60) {
        let phase = estimate_phase(simulator, base, number, bits)?;
        let period = denominator(phase, 1 << bits, number);
        let found = divisor(power(base, period / 2, number) + 1, number);
        let is_period = power(base, period, number) == 1;
        println!(
            "base {base}: measured {phase} / 2^{bits}, so the period {} {period}",
            if is_period { "is" } else { "is not" }
        );
        if is_period && period.is_multiple_of(2) && 1 < found && found < number {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let number = arguments.next().map_or(Ok(3599), |text| text.parse())?;
    let simulator = Simulator::new().device(arguments.next().as_deref().unwrap_or("cpu").parse()?);
    if !(3..1 << 28).contains(&number) {
        return Err("give a number from 3 to 2^28".into());
    }
    let started = Instant::now();
    let found = factor(&simulator, number)?
        .ok_or("no base gave a factor: give an odd number with two prime factors")?;
    println!("{number} = {found} x {}, in {:.3?}", number / found, started.elapsed());
    Ok(())
}

#[test]
fn numbers_of_twelve_bits_are_factored() {
    for (number, primes) in [(3599, [59, 61]), (2449, [31, 79]), (4087, [61, 67])] {
        assert!(primes.contains(&factor(&Simulator::new(), number).unwrap().unwrap()));
    }
}
