//! The crate's tests, in one binary so that they link once.

mod builder;
mod check;
mod classical;
mod errors;
mod files;
mod flow;
mod gates;
mod laziness;
mod limits;
mod manual;
mod mutation;
mod noise;
mod numbers;
mod observables;
mod parameters;
mod quantum;
mod simulator;
