//! Paged states on the CPU and on emulated GPUs: their answers, their places and their memory.

use ketmill_circuit::{Circuit, Gate};
use ketmill_device::cpu::InstructionSet;
use ketmill_device::{Backend, DeviceId, DeviceKind, GpuOptions, Limits, emulator};
use proptest::prelude::*;

use super::*;
use crate::selftest::random::{Generator, Mix, circuit_of};
use crate::selftest::tests::{SHRUNK, assert_passes, gpu, mixes, on, seeded, shrunk_cpu, shrunk_gpu};
use crate::selftest::{SIGMAS, Suite, tolerance};
use crate::{DeviceManager, DeviceOptions};

fn widest_cpu() -> Opened {
    shrunk_cpu(InstructionSet::available()[0])
}

fn narrowest_cpu() -> Opened {
    shrunk_cpu(*InstructionSet::available().last().unwrap())
}

fn squeezed(devices: &[Opened], extra_bits: u32, streams: bool) -> Site {
    Site { squeeze: Some(Squeeze { extra_bits, streams }), ..on(devices) }
}

/// Devices of one kind that reach each other, those that do not, and those of different shapes.
fn company(number: usize) -> Vec<Opened> {
    let wider = || gpu(Limits { register_bits: 3, threads: 16, shared_bytes: 2 << 10, ..SHRUNK }, true, 4);
    match number {
        0 => vec![widest_cpu()],
        1 => vec![shrunk_gpu()],
        2 => vec![widest_cpu(); 3],
        3 => vec![shrunk_gpu(), shrunk_gpu()],
        4 => vec![shrunk_gpu(), gpu(SHRUNK, true, 8), shrunk_gpu()],
        5 => vec![shrunk_gpu(), wider()],
        6 => vec![narrowest_cpu(), widest_cpu()],
        _ => vec![wider(), widest_cpu(), shrunk_gpu(), narrowest_cpu()],
    }
}
const COMPANIES: usize = 8;

#[test]
fn the_cpu_conforms_in_pages_of_each_size_down_to_the_smallest() {
    for (extra_bits, &precision) in (0..6).zip(Precision::ALL.iter().cycle()) {
        assert_passes(&squeezed(&[widest_cpu()], extra_bits, false), precision, 15);
        assert_passes(&squeezed(&[narrowest_cpu()], extra_bits, true), precision, 12);
    }
}

#[test]
fn the_gpu_kernels_conform_in_pages_of_each_size_down_to_the_smallest() {
    for (extra_bits, &precision) in (0..4).zip(Precision::ALL.iter().cycle()) {
        for streams in [false, true] {
            assert_passes(&squeezed(&[shrunk_gpu()], extra_bits, streams), precision, 10);
        }
    }
}

#[test]
fn several_devices_conform() {
    for (number, &precision) in (2..COMPANIES).zip(Precision::ALL.iter().cycle()) {
        assert_passes(&on(&company(number)), precision, 11);
    }
}

/// Two managers give one card two queues, as two cards would have.
#[test]
fn two_openings_of_a_cuda_device_trade_as_peers() {
    let open =
        || DeviceManager::new(DeviceOptions::default())?.open(DeviceId { backend: Backend::Cuda, index: 0 });
    let (Ok(first), Ok(second)) = (open(), open()) else {
        assert!(!std::env::var("KETMILL_TEST_REQUIRE").unwrap_or_default().contains("cuda"));
        // The harness hides what `eprintln!` writes.
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            b"SKIPPED trades between peers: no cuda device\n",
        );
        return;
    };
    assert!(first.0.reaches(&*second.0));
    assert_passes(&on([&first.0, &second.0]), Precision::F32, 28);
}

proptest! {
    #![proptest_config(seeded(1500))]

    /// Short circuits leave pages empty, and long ones take many exchanges.
    #[test]
    fn any_pages_match_the_reference(
        number in 0..COMPANIES, extra_bits in 0..4u32, streams: bool, precision in prop::sample::select(Precision::ALL),
        qubits in 4..=11usize, gates in prop_oneof![0..30usize, 0..200usize], mix in mixes(), seed: u64,
    ) {
        let site = squeezed(&company(number), extra_bits, streams);
        let error = Suite { site: &site, precision }.random_error(qubits, mix, gates, seed)?;
        prop_assert!(error < tolerance(precision), "{}", error);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn counts_from_any_pages_follow_the_reference(
        number in 0..COMPANIES, extra_bits in 0..3u32, streams: bool, qubits in 5..=9usize, events in 0..6usize, seed: u64,
    ) {
        let (site, circuit) = (squeezed(&company(number), extra_bits, streams), Generator::new(qubits, seed).dynamic_from(seed % 4 > 0, events));
        let sigmas = Suite { site: &site, precision: Precision::F64 }.counts_error(&circuit, 20_000)?;
        prop_assert!(sigmas < SIGMAS, "{}", sigmas);
    }
}

/// Emulated cards with so many MiB for states, and so many bytes a second.
fn cards(sizes: &[(u64, f64)]) -> Vec<Opened> {
    let card = |(index, &(mebibytes, bytes)): (usize, &(u64, f64))| {
        let mut info = emulator::describe(SHRUNK);
        (info.id.index, info.speed.bytes) = (index, bytes);
        emulator::open(info, 64, &GpuOptions { max_memory: Some(mebibytes << 20), ..GpuOptions::default() })
            .unwrap()
    };
    sizes.iter().enumerate().map(card).collect()
}

/// For a state of 128 MiB: the MiB of a page, and each device's own pages and those in host memory.
fn dealt(devices: &[Opened]) -> (u64, Vec<[u64; 2]>) {
    let pager = on(devices).place(24, Precision::F32, true).unwrap().ok().unwrap();
    (
        pager.page_spec().bytes() >> 20,
        pager.seats.iter().map(|seat| [seat.share.pages, seat.share.host_pages]).collect(),
    )
}

#[test]
fn pages_are_as_few_as_memory_and_balance_allow() {
    let large = (500, 1e9);
    assert_eq!(dealt(&cards(&[large])), (128, vec![[1, 0]]));
    assert_eq!(dealt(&cards(&[large; 2])), (64, vec![[1, 0]; 2]));
    assert_eq!(dealt(&cards(&[large; 3])), (16, vec![[3, 0], [3, 0], [2, 0]]));
    assert_eq!(dealt(&cards(&[(500, 3e9), large])), (32, vec![[3, 0], [1, 0]]));
    assert_eq!(dealt(&cards(&[(110, 1e9), (25, 1e9)])), (8, vec![[13, 0], [3, 0]]));
}

#[test]
fn what_the_devices_lack_streams_through_three_frames_on_each() {
    assert_eq!(dealt(&cards(&[(32, 1e9)])), (8, vec![[1, 15]]));
    assert_eq!(dealt(&cards(&[(127, 1e9)])), (8, vec![[12, 4]]));
    assert_eq!(dealt(&cards(&[(16, 1e9), (32, 1e9)])), (4, vec![[1, 13], [5, 13]]));
}

#[test]
fn a_device_that_is_named_twice_has_its_memory_once() {
    let twice = |mebibytes| dealt(&vec![cards(&[(mebibytes, 1e9)]).remove(0); 2]);
    assert_eq!(twice(128), (64, vec![[1, 0]; 2]));
    assert_eq!(twice(64), (4, vec![[5, 11]; 2]));
}

#[test]
fn a_small_gpu_in_host_memory_does_not_bound_the_rest_of_it() {
    let mut info = emulator::describe(SHRUNK);
    (info.kind, info.memory) = (DeviceKind::Integrated, 64 << 20);
    let chip = emulator::open(info, 64, &GpuOptions::default()).unwrap();
    assert_eq!(dealt(&[Arc::clone(&chip)]), (8, vec![[1, 15]]));
    assert!(dealt(&[chip, widest_cpu()]).1.iter().all(|&[own, host]| own > 0 && host == 0));
}

#[test]
fn a_refusal_has_real_sizes_and_says_if_only_the_pages_do_not_fit() {
    let options = GpuOptions { max_memory: Some(300), ..GpuOptions::default() };
    let site = on([&emulator::open(emulator::describe(SHRUNK), 64, &options).unwrap()]);
    let text = site.place(8, Precision::F64, true).unwrap().err().unwrap().error(false).to_string();
    assert!(
        text.contains(", but not in up to 2^16 whole pages of 128 B or more, with 3 to spare")
            && !text.contains("EiB"),
        "{text}"
    );
}

/// What a circuit on 10 qubits moves between four pages, and the most pages that had a buffer.
fn moved(gates: impl IntoIterator<Item = (Gate, Vec<usize>)>) -> (Traffic, u64) {
    let devices = [shrunk_gpu()];
    let (site, circuit) = (on(&[&devices[0]; 4].map(Arc::clone)), circuit_of(10, gates));
    let suite = Suite { site: &site, precision: Precision::F64 };
    assert!(suite.state_error(&circuit).unwrap() < 1e-12);
    (suite.simulate(&circuit, 1, false).unwrap().traffic, devices[0].memory(0).unwrap().peak >> 12)
}

fn turn(qubit: usize) -> (Gate, Vec<usize>) {
    (Gate::ry(0.3 + qubit as f64), vec![qubit])
}

#[test]
fn controls_and_phases_on_the_bits_that_number_the_pages_move_nothing() {
    let mut gates = Vec::from_iter((0..10).map(turn));
    for step in 0..200 {
        let (control, target) = (step % 2, 2 + step * 3 % 8);
        gates.extend([
            (Gate::crx(0.7), vec![control, target]),
            (Gate::cp(0.4), vec![0, 1]),
            (Gate::cz(), vec![target, 2 + step % 7 + usize::from(step % 7 + 2 >= target)]),
        ]);
    }
    // The one exchange puts the two controls outside, when each page but the first gets a quarter of it.
    let (traffic, pages) = moved(gates);
    assert_eq!((traffic.exchanges, pages), (1, 4));
    assert!(traffic.between_devices <= 3 << 10, "{traffic:?}");
}

#[test]
fn pages_that_stay_all_zero_get_no_buffer() {
    let (traffic, pages) = moved((0..8).map(turn).chain([8, 9].map(|qubit| (Gate::x(), vec![qubit]))));
    assert_eq!((traffic, pages), (Traffic::default(), 1));
}

#[test]
fn a_kept_state_holds_its_pages_and_no_frame() {
    let (devices, circuit) = (
        cards(&[(1, 1e9)]),
        circuit_of(17, Generator::new(17, 0).gates(Mix::Rotations, 40).into_iter().chain((0..17).map(turn))),
    );
    let site = on(&devices);
    let ledgers = || {
        [devices[0].memory(0), site.host.memory(0)]
            .map(|memory| memory.map(|memory| [memory.current >> 17, memory.peak >> 17]).unwrap())
    };
    let run = Suite { site: &site, precision: Precision::F64 }.simulate(&circuit, 0, true).unwrap();
    assert_eq!(ledgers(), [[5, 8], [11, 11]]);
    drop(run);
    assert_eq!(ledgers(), [[0, 8], [0, 11]]);
}

#[test]
fn counts_from_pages_do_not_depend_on_how_many_states_fit() {
    let circuit: Circuit = Generator::new(8, 1).dynamic(7);
    let with_room_for = |states: u64| {
        let options = GpuOptions { max_memory: Some(states << 12), ..GpuOptions::default() };
        let site = squeezed(&[emulator::open(emulator::describe(SHRUNK), 8, &options).unwrap()], 2, false);
        Suite { site: &site, precision: Precision::F64 }.simulate(&circuit, 500, false).unwrap().counts
    };
    assert_eq!(with_room_for(1), with_room_for(100));
}
