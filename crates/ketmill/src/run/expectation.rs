//! What a run tells of an observable, and an observable's terms on the wires of a dense state.

use ketmill_circuit::{Observable, Pauli, Qubit};

use crate::plan::Product;
use crate::plan::gate::Place;

/// An observable in the state before the final measurements.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expectation {
    /// Its mean.
    pub value: f64,
    /// Its variance, if [`variances`](crate::Simulator::variances) asked for that.
    pub variance: Option<f64>,
    /// `None` if these are exact. If they are means over the trajectories of the shots, the standard error of the value.
    pub standard_error: Option<f64>,
}

/// The part of an observable that is a number, and the other terms. Those that flip a known qubit are left out.
pub fn on_wires(observable: &Observable, place: impl Fn(Qubit) -> Place) -> (f64, Vec<(Product, f64)>) {
    let term = |(coefficient, letters): (f64, &[(Qubit, Pauli)])| {
        letters.iter().try_fold((Product::default(), coefficient), |(product, weight), &(qubit, pauli)| {
            match place(qubit) {
                Place::Known(_) if pauli.flips() => None,
                Place::Known(value) => Some((product, if value { -weight } else { weight })),
                Place::Wire(wire) => Some((product.and(wire, pauli), weight)),
            }
        })
    };
    let (numbers, terms): (Vec<_>, _) =
        observable.terms().filter_map(term).partition(|term| term.0 == Product::default());
    (numbers.iter().fold(0.0, |sum, term| sum + term.1), terms)
}
