//! Which partial products of a term the search considers, and the ways to form each.
//!
//! A small term offers all its subsets, a larger one the connected ones, and one that is too large
//! for that only those on a few greedy paths. So the search is exact where it can be, and always ends.

use std::collections::BTreeSet;

use super::cost::{Indices, Set, members};

/// Up to this many parts, every subset is tried, outer products too.
const EXHAUSTIVE: usize = 6;
/// The most connected subsets of one set that are tried.
const CONNECTED: usize = 600;
/// The size at which a term's family stops growing, but for greedy paths.
const FAMILY: usize = 1200;
/// How many sweeps are tried on a term that is too large to search.
const SWEEPS: usize = 6;

/// A term as a hypergraph.
pub struct Graph<'a> {
    /// The indices of each factor.
    pub factors: Vec<Set>,
    pub slots: Set,
    /// The factors that are positions of sparse tensors.
    pub positions: Set,
    pub indices: &'a Indices,
    /// The sizes at which the greedy path is chosen.
    pub sizes: &'a [f64],
}

impl Graph<'_> {
    pub fn whole(&self) -> Set {
        (1 << self.factors.len()) - 1
    }

    fn indices_of(&self, set: Set) -> Set {
        members(set).fold(0, |all, at| all | self.factors[at])
    }

    /// The indices that the product of `set` keeps.
    pub fn free(&self, set: Set) -> Set {
        self.indices_of(set) & (self.slots | self.indices_of(self.whole() & !set))
    }

    /// The parts into which `set` falls when the indices in `cut` join nothing.
    pub fn components(&self, mut set: Set, cut: Set) -> Vec<Set> {
        let mut components = Vec::new();
        while set != 0 {
            let (mut component, mut before) = (1 << set.trailing_zeros(), 0);
            while component != before {
                before = component;
                let reach = self.indices_of(component) & !cut;
                component = members(set)
                    .filter(|&at| self.factors[at] & reach != 0)
                    .fold(component, |all, at| all | 1 << at);
            }
            components.push(component);
            set &= !component;
        }
        components
    }

    /// Ways to form `set` in one fused step of three or more operands: around a tensor that has all
    /// their indices, around a row index, or in loops over the entries of sparse tensors.
    pub fn stars(&self, set: Set) -> Vec<Vec<Set>> {
        let mut stars = vec![self.components(set, 0)];
        for at in members(set).filter(|&at| self.factors[at] != 0) {
            let hub = self.free(1 << at);
            let mut parts = self.components(set & !(1 << at), hub);
            if parts.iter().all(|&part| self.free(part) & !hub == 0) {
                parts.insert(0, 1 << at);
                stars.push(parts);
            }
        }
        let rows = self.indices_of(set) & self.indices.rows;
        for hub in members(rows).map(|row| 1 << row).chain((rows.count_ones() > 1).then_some(rows)) {
            stars.push(self.components(set, hub));
            stars.push(self.with_weights_joined(set, hub));
        }
        if set & self.positions != 0 {
            let singles = |set: Set| members(set).map(|at| 1 << at);
            stars.push(singles(set).collect());
            stars.push(
                singles(set & self.positions).chain(self.components(set & !self.positions, 0)).collect(),
            );
        }
        stars.retain(|parts| parts.len() > 2);
        stars
    }

    /// The components around row indices, with all that is one number per row as a single part.
    fn with_weights_joined(&self, set: Set, rows: Set) -> Vec<Set> {
        let mut parts = self.components(set, rows);
        for row in members(rows) {
            let is_weight = |part: &Set| self.free(*part) == 1 << row;
            let weight = parts.iter().copied().filter(is_weight).fold(0, |all, part| all | part);
            parts.retain(|part| !is_weight(part));
            parts.extend((weight != 0).then_some(weight));
        }
        parts
    }

    /// The family of subsets, smallest first. Each can be formed from others in it.
    pub fn family(&self) -> Vec<Set> {
        let mut family: BTreeSet<Set> = members(self.whole()).map(|at| 1 << at).collect();
        self.explore(self.whole(), &mut family, &mut BTreeSet::new());
        let mut family: Vec<Set> = family.into_iter().collect();
        family.sort_by_key(|set| set.count_ones());
        family
    }

    fn explore(&self, set: Set, family: &mut BTreeSet<Set>, explored: &mut BTreeSet<Set>) {
        if set.count_ones() < 2 || !explored.insert(set) {
            return;
        }
        let atoms = self.atoms(set);
        atoms.iter().for_each(|&atom| self.explore(atom, family, explored));
        let greedy = self.greedy(&atoms, None);
        family.extend(&greedy);
        if family.len() > FAMILY {
            return;
        }
        if atoms.len() <= EXHAUSTIVE {
            family.extend(
                (1..1 << atoms.len()).map(|choice| members(choice).fold(0, |all, at| all | atoms[at])),
            );
        } else if let Some(connected) = self.connected(set, &atoms) {
            // With one size, nothing wider than the greedy path's widest step can pay.
            let indices = self.indices_of(set);
            let sizes: BTreeSet<_> = members(indices).map(|id| self.indices.size(id)).collect();
            let widest = greedy.iter().map(|&step| self.free(step).count_ones()).max().unwrap_or(0);
            let limit = widest + u32::from(sizes.len() > 1);
            family.extend(connected.into_iter().filter(|&subset| self.free(subset).count_ones() <= limit));
        } else {
            let seeds = atoms.iter().step_by(atoms.len().div_ceil(SWEEPS));
            family.extend(seeds.flat_map(|&seed| self.greedy(&atoms, Some(seed))));
        }
        for part in self.stars(set).into_iter().flatten() {
            if !family.contains(&part) && family.len() <= FAMILY {
                self.explore(part, family, explored);
            }
        }
    }

    /// The pieces that stay together in the search: a row's weight, or else single factors.
    fn atoms(&self, set: Set) -> Vec<Set> {
        let rows = self.indices_of(set) & self.indices.rows;
        let singles = |set: Set| members(set).map(|at| 1 << at).collect::<Vec<Set>>();
        let split = |part: Set| {
            if self.free(part) & !rows == 0 && self.free(part).count_ones() == 1 {
                vec![part]
            } else {
                singles(part)
            }
        };
        let weights = self.with_weights_joined(set, rows).into_iter().flat_map(split).collect();
        [weights, self.components(set, rows)]
            .into_iter()
            .find(|atoms| atoms.len() > 1)
            .unwrap_or_else(|| singles(set))
    }

    /// The connected unions of atoms and the outer products of two vectors, unless they are many.
    fn connected(&self, set: Set, atoms: &[Set]) -> Option<BTreeSet<Set>> {
        let rows = self.indices.rows;
        let cut = if self.components(set, rows).len() == 1 { rows } else { 0 };
        let reaches: Vec<Set> = atoms.iter().map(|&atom| self.free(atom) & !cut).collect();
        let mut found: BTreeSet<Set> = atoms.iter().copied().collect();
        let mut pending = atoms.to_vec();
        while let Some(subset) = pending.pop() {
            let reach = self.indices_of(subset);
            for (atom, other) in atoms.iter().zip(&reaches) {
                if other & reach != 0 && found.insert(subset | atom) {
                    pending.push(subset | atom);
                }
            }
            if found.len() > CONNECTED {
                return None;
            }
        }
        let vectors =
            || atoms.iter().zip(&reaches).filter(|(_, reach)| reach.count_ones() == 1).map(|(atom, _)| atom);
        found.extend(vectors().flat_map(|a| vectors().map(move |b| a | b)));
        Some(found)
    }

    /// The products on the path that always takes the pair that shrinks the term most. With a
    /// `seed`, one product grows from that atom instead, which sweeps across a lattice.
    fn greedy(&self, atoms: &[Set], seed: Option<Set>) -> Vec<Set> {
        let entries =
            |indices: Set| members(indices).map(|id| self.sizes[self.indices.size(id).0]).product::<f64>();
        let kept = self.free(atoms.iter().fold(0, |all, atom| all | atom));
        let mut parts: Vec<(Set, Set)> = atoms.iter().map(|&atom| (atom, self.free(atom))).collect();
        let mut path = Vec::new();
        while parts.len() > 1 {
            let (mut once, mut twice, mut thrice) = (0, 0, 0);
            for &(_, indices) in &parts {
                thrice |= twice & indices;
                twice |= once & indices;
                once |= indices;
            }
            let left_by = |a: Set, b: Set| (a ^ b) | (a & b & (thrice | kept));
            let pairs = (0..parts.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let growth = |(a, b): (usize, usize)| {
                let (x, y) = (parts[a].1, parts[b].1);
                (entries(left_by(x, y)) - entries(x) - entries(y), a, b)
            };
            let grows =
                |&(a, b): &(usize, usize)| seed.is_none_or(|seed| (parts[a].0 | parts[b].0) & seed != 0);
            let is_linked = |&(a, b): &(usize, usize)| parts[a].1 & parts[b].1 != 0;
            let any_linked = pairs.clone().filter(grows).any(|pair| is_linked(&pair));
            let linked = pairs.filter(grows).filter(|pair| !any_linked || is_linked(pair));
            let (_, a, b) = linked.map(growth).min_by(|x, y| x.0.total_cmp(&y.0)).expect("two parts remain");
            let other = parts.remove(b);
            parts[a] = (parts[a].0 | other.0, left_by(parts[a].1, other.1));
            path.push(parts[a].0);
        }
        path
    }
}
