//! Chooses a contraction order for all terms together.
//!
//! Each term is solved exactly over its network, with what the other terms already compute counted
//! as free. Terms take turns until none improves. The first turn is tried in several ways, among
//! them one that divides an intermediate's cost among the terms that could share it.

use std::collections::{BTreeMap, BTreeSet};

use super::network::Network;
use crate::contraction::algebra::Monomial;
use crate::contraction::symbols::TensorId;

const ROUNDS: usize = 3;

/// How each intermediate in use is computed.
pub type Recipes = BTreeMap<TensorId, Monomial>;

struct Recipe {
    term: Monomial,
    time: f64,
    users: usize,
}

struct Search<'a> {
    networks: &'a [Network],
    /// By network, node and move.
    times: &'a [Vec<Vec<f64>>],
    chosen: BTreeMap<TensorId, Recipe>,
}

pub fn search(networks: &[Network], sizes: &[f64]) -> Recipes {
    let times_of = |network: &Network| -> Vec<Vec<f64>> {
        network.nodes.iter().map(|node| node.moves.iter().map(|way| way.work.time(sizes)).collect()).collect()
    };
    let times: Vec<_> = networks.iter().map(times_of).collect();
    let mut sharers: BTreeMap<TensorId, f64> = BTreeMap::new();
    for network in networks {
        for tensor in network.nodes.iter().map(|node| node.factor.tensor).collect::<BTreeSet<_>>() {
            *sharers.entry(tensor).or_default() += 1.0;
        }
    }
    let attempt = |shared: bool| {
        let mut search = Search { networks, times: &times, chosen: BTreeMap::new() };
        (0..networks.len())
            .for_each(|term| search.solve(term, |tensor| if shared { sharers[&tensor] } else { 1.0 }));
        for _ in 0..ROUNDS {
            let before = search.total();
            for (term, network) in networks.iter().enumerate() {
                search.release(network.nodes.last().expect("a term has factors").factor.tensor);
                search.solve(term, |_| 1.0);
            }
            if search.total() >= before {
                break;
            }
        }
        search
    };
    let best = [true, false].map(attempt).into_iter().min_by(|a, b| a.total().total_cmp(&b.total()));
    best.into_iter().flat_map(|search| search.chosen).map(|(tensor, recipe)| (tensor, recipe.term)).collect()
}

impl Search<'_> {
    fn total(&self) -> f64 {
        self.chosen.values().map(|recipe| recipe.time).sum()
    }

    fn solve(&mut self, term: usize, sharers: impl Fn(TensorId) -> f64) {
        let nodes = &self.networks[term].nodes;
        let mut best: Vec<(f64, usize)> = Vec::with_capacity(nodes.len());
        for (node, times) in nodes.iter().zip(&self.times[term]) {
            let mut least = (0.0, 0);
            if !node.moves.is_empty() && !self.chosen.contains_key(&node.factor.tensor) {
                let sharers = sharers(node.factor.tensor);
                least.0 = f64::INFINITY;
                for (choice, way) in node.moves.iter().enumerate() {
                    let mut time = times[choice] / sharers;
                    for (at, &part) in way.parts.iter().enumerate() {
                        let tensor = nodes[part].factor.tensor;
                        if way.parts[..at].iter().all(|&earlier| nodes[earlier].factor.tensor != tensor) {
                            time += best[part].0;
                        }
                    }
                    if time < least.0 {
                        least = (time, choice);
                    }
                }
            }
            best.push(least);
        }
        self.acquire(term, nodes.len() - 1, &best);
    }

    fn acquire(&mut self, term: usize, at: usize, best: &[(f64, usize)]) {
        let nodes = &self.networks[term].nodes;
        let (node, choice) = (&nodes[at], best[at].1);
        if let Some(recipe) = self.chosen.get_mut(&node.factor.tensor) {
            recipe.users += 1;
        } else if let Some(way) = node.moves.get(choice) {
            way.parts.iter().for_each(|&part| self.acquire(term, part, best));
            let product = Monomial::of(way.parts.iter().map(|&part| nodes[part].factor.clone()).collect());
            let sign = way.parts.iter().fold(node.sign, |sign, &part| sign * nodes[part].sign);
            let recipe = Recipe {
                term: product.with_slots(&node.factor.indices).signed(sign),
                time: self.times[term][at][choice],
                users: 1,
            };
            self.chosen.insert(node.factor.tensor, recipe);
        }
    }

    fn release(&mut self, tensor: TensorId) {
        let Some(recipe) = self.chosen.get_mut(&tensor) else { return };
        recipe.users -= 1;
        if recipe.users == 0 {
            let operands = self.chosen.remove(&tensor).into_iter().flat_map(|recipe| recipe.term.factors);
            operands.for_each(|operand| self.release(operand.tensor));
        }
    }
}
