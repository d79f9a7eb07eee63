//! Passes that run no step, and only bring a state into a given layout.

use ketmill_kernel::{Pass, Shape, ones};
use num_complex::Complex64;

use super::draft::Draft;
use super::gate::{Wire, set_of, unit};
use super::layout::Layout;

/// `goal` differs only in its scale, its phase and the address bits of `wires`, which are those within the pages.
pub fn rearrange(shape: Shape, wires: u64, layout: &mut Layout, goal: &Layout) -> Vec<Pass> {
    let mut passes = Vec::new();
    while layout != goal {
        let tile = choose_tile(shape, wires, layout, goal);
        let mut draft = Draft::new(shape, layout, tile, 0);
        if (layout.scale, layout.phase) != (goal.scale, goal.phase) {
            let gain: Complex64 = unit(layout.phase * goal.phase.conj()) * (layout.scale / goal.scale);
            draft.scale(gain, layout, 0);
            (layout.scale, layout.phase) = (goal.scale, goal.phase);
        }
        let bits = layout.address(tile);
        let mut homeless = layout.by_address(tile).filter(|&wire| goal.bit(wire).mask() & bits == 0);
        let mut wire_for =
            |bit: u32| Wire::all_in(goal.at(1 << bit) & tile).next().or_else(|| homeless.next());
        passes.push(draft.close_in(&Vec::from_iter(ones(bits).filter_map(&mut wire_for)), layout));
    }
    passes
}

/// Follows the cycles of the permutation, so that nearly every bit of the tile gets its wire for good.
fn choose_tile(shape: Shape, wires: u64, layout: &Layout, goal: &Layout) -> u64 {
    let misplaced = set_of(Wire::all_in(wires).filter(|&wire| layout.bit(wire) != goal.bit(wire)));
    let mut tile = layout.below(shape.low_bits);
    while tile.count_ones() < shape.max_tile_bits {
        let in_the_way = layout.at(goal.address(tile));
        let starts = if tile.count_ones() + 2 <= shape.max_tile_bits { misplaced } else { 0 };
        let fillers = if tile.count_ones() < shape.min_tile_bits { wires } else { 0 };
        let groups = [in_the_way, starts, wires & layout.live, fillers];
        let Some(wire) = groups.into_iter().find_map(|group| layout.by_address(group & !tile).next()) else {
            break;
        };
        tile |= wire.mask();
    }
    tile
}
