//! What one step costs. The unit is the time of one multiply-add in a matrix product.

use super::polynomial::{Extent, Polynomial};
use crate::contraction::algebra::{Factor, Index, Monomial};
use crate::contraction::symbols::{SizeId, Symbols, TensorId};

/// A set of indices or of factors, by id.
pub type Set = u128;

/// A multiply-add in a loop that reuses nothing from registers.
const LOOP_RATE: f64 = 4.0;
/// One in a loop to a single number, whose terms share their loads and their accumulator.
const FUSED_SUM_RATE: f64 = 2.0;
/// Reading or writing one entry. This is what makes a wide intermediate lose to a narrow one.
const TRAFFIC_RATE: f64 = 5.0;
/// Finding the place of an entry of a sparse tensor, in loops that are not vectorised.
const ENTRY_RATE: f64 = 20.0;
/// Starting a step at all.
const STEP: f64 = 400.0;

pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

pub fn set_of(indices: &[Index]) -> Set {
    indices.iter().fold(0, |set, index| set | 1 << index.id)
}

/// The indices of one operand, and which of them share packed storage.
#[derive(Clone)]
pub struct Footprint {
    pub indices: Set,
    groups: Vec<Set>,
    /// The index that it gives the value of, if it is the positions of a sparse tensor.
    picked: Set,
}

impl Footprint {
    pub fn of(symbols: &Symbols, factor: &Factor) -> Self {
        let (mut indices, mut groups) = (0, Vec::new());
        for block in symbols[factor.tensor].symmetry.blocks(factor.indices.len()) {
            let ids =
                |slots: &[usize]| slots.iter().fold(0, |set: Set, &slot| set | 1 << factor.indices[slot].id);
            for part in block.groups().map(ids) {
                groups.extend(Some(part & !indices).filter(|&new| new != 0));
                indices |= part;
            }
        }
        let picked = factor.indices.last().filter(|_| symbols.is_positions(factor.tensor));
        Self { indices, groups, picked: picked.map_or(0, |index| 1 << index.id) }
    }
}

/// The sizes of the indices of one term.
pub struct Indices {
    sizes: Vec<SizeId>,
    pub rows: Set,
}

impl Indices {
    pub fn of(symbols: &Symbols, term: &Monomial) -> Self {
        let mut indices = Self { sizes: Vec::new(), rows: 0 };
        for index in term.indices() {
            indices.sizes.resize(index.id + 1, index.size);
            indices.rows |= Set::from(symbols.counts_rows(index.size)) << index.id;
        }
        indices
    }

    pub fn size(&self, id: usize) -> SizeId {
        self.sizes[id]
    }

    fn extent(&self, groups: impl Iterator<Item = Set>) -> Extent {
        let group = |group: Set| (self.sizes[group.trailing_zeros() as usize], group.count_ones() as usize);
        Extent(groups.filter(|&group| group != 0).map(group).collect())
    }

    /// The work of `result = product of operands`.
    pub fn work(&self, result: &Footprint, operands: &[&Footprint]) -> Work {
        let summed = operands.iter().fold(0, |all, operand| all | operand.indices) & !result.indices;
        if operands.iter().any(|operand| operand.picked != 0) {
            return self.sparse_work(result, operands);
        }
        // A sum runs over the canonical part of those indices in which every operand is symmetric.
        let mut classes = vec![summed];
        for &group in operands.iter().flat_map(|operand| &operand.groups) {
            for at in 0..classes.len() {
                let (inside, outside) = (classes[at] & group, classes[at] & !group);
                if inside != 0 && outside != 0 {
                    classes[at] = inside;
                    classes.push(outside);
                }
            }
        }
        let iterations = self.extent(result.groups.iter().copied().chain(classes));
        let tiled = self.is_product(result.indices, summed, operands) || self.is_moment(summed, operands);
        let rate = match operands.len() {
            _ if tiled => 1.0,
            3.. if result.indices == 0 && summed & self.rows == 0 => {
                FUSED_SUM_RATE * (operands.len() - 1) as f64 / 2.0
            }
            count => LOOP_RATE * (count.max(3) - 1) as f64 / 2.0,
        };
        let mut parts = vec![(rate, iterations), (TRAFFIC_RATE, self.extent(result.groups.iter().copied()))];
        for operand in operands {
            // An entry is read once for each way to divide its group into summed and free indices.
            let split = operand.groups.iter().flat_map(|&group| [group & summed, group & !summed]);
            parts.push((TRAFFIC_RATE, self.extent(split)));
        }
        Work(parts)
    }

    fn sparse_work(&self, result: &Footprint, operands: &[&Footprint]) -> Work {
        let (mut all, mut listed, mut picked) = (result.indices, 0, 0);
        for operand in operands {
            all |= operand.indices;
            listed |= if operand.picked == 0 { 0 } else { operand.indices };
            picked |= operand.picked;
        }
        let looped = |indices: Set| self.extent(members(indices & !picked).map(|id| 1 << id));
        Work(vec![
            (ENTRY_RATE, looped(listed)),
            (LOOP_RATE, looped(all)),
            (TRAFFIC_RATE, self.extent(result.groups.iter().copied())),
        ])
    }

    fn is_product(&self, result: Set, summed: Set, operands: &[&Footprint]) -> bool {
        let [left, right] = operands else { return false };
        let (left, right) = (left.indices, right.indices);
        let both_extend = left & !right & result != 0 && right & !left & result != 0;
        let rows_fit =
            left & right & result & self.rows == 0 && (summed & self.rows == 0 || result & self.rows != 0);
        let batch = left & right & result;
        let batch_fits = operands
            .iter()
            .flat_map(|operand| &operand.groups)
            .all(|&group| group & batch == 0 || group & !batch == 0);
        summed != 0 && both_extend && rows_fit && batch_fits
    }

    fn is_moment(&self, summed: Set, operands: &[&Footprint]) -> bool {
        let (mut vectors, mut seen) = (0, 0);
        for operand in operands {
            let own = operand.indices & !summed;
            if operand.indices & self.rows != summed || own & seen != 0 {
                return false;
            }
            seen |= own;
            vectors += usize::from(own != 0);
        }
        summed.count_ones() == 1 && (2..=3).contains(&vectors) && operands.len() <= vectors + 1
    }
}

/// A sum of counts, each with its rate.
#[derive(Clone)]
pub struct Work(Vec<(f64, Extent)>);

impl Work {
    /// The work of one term in the definition of `tensor`.
    pub fn of(symbols: &Symbols, tensor: TensorId, term: &Monomial) -> Self {
        let result = Footprint::of(symbols, &Factor::head(tensor, &symbols[tensor].sizes));
        let operands: Vec<Footprint> =
            term.factors.iter().map(|factor| Footprint::of(symbols, factor)).collect();
        Indices::of(symbols, term).work(&result, &operands.iter().collect::<Vec<_>>())
    }

    pub fn time(&self, sizes: &[f64]) -> f64 {
        self.0.iter().fold(STEP, |time, (rate, extent)| time + rate * extent.count(sizes))
    }

    pub fn add_to(&self, total: &mut Polynomial) {
        total.add(STEP, &Extent::default());
        self.0.iter().for_each(|(rate, extent)| total.add(*rate, extent));
    }
}
