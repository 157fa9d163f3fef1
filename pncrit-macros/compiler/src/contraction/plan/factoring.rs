//! Rewrites of the planned sums: a term accumulates straight into its sum, and a factor that
//! several terms share is pulled out. A rewrite stays only if the plan gets cheaper.

use std::collections::BTreeMap;

use num_traits::CheckedMul;

use super::cost::Work;
use crate::contraction::algebra::{Factor, Index, Monomial, System};
use crate::contraction::symbols::{Kind, Symbols, TensorId};
use crate::contraction::symmetry::{Sign, Symmetry};

/// The most common factors that one plan tries.
const ATTEMPTS: usize = 300;

/// A factor that terms may share, and the indices of what it multiplies.
type Common = (Factor, Vec<Index>);

/// The position of a term, what it multiplies the common factor by, and the sign of lining the two up.
type Partner = (usize, Factor, Sign);

/// Equations, each with its time.
#[derive(Clone)]
struct Timed(BTreeMap<TensorId, (Vec<Monomial>, f64)>);

struct Factoring<'a> {
    symbols: &'a mut Symbols,
    sizes: &'a [f64],
    attempts: usize,
}

pub fn improve(system: &mut System, sizes: &[f64]) {
    let mut factoring = Factoring { symbols: &mut system.symbols, sizes, attempts: 0 };
    let mut plan = Timed(BTreeMap::new());
    for (tensor, terms) in std::mem::take(&mut system.equations) {
        factoring.set(&mut plan, tensor, terms);
    }
    let sums: Vec<TensorId> =
        plan.0.keys().copied().filter(|&id| factoring.symbols[id].kind != Kind::Intermediate).collect();
    sums.into_iter().for_each(|sum| factoring.improve(&mut plan, sum));
    system.equations = plan.0.into_iter().map(|(tensor, (terms, _))| (tensor, terms)).collect();
}

impl Timed {
    fn total(&self) -> f64 {
        self.0.values().map(|(_, time)| time).sum()
    }

    fn uses(&self) -> BTreeMap<TensorId, usize> {
        let mut uses = BTreeMap::new();
        for factor in self.0.values().flat_map(|(terms, _)| terms).flat_map(|term| &term.factors) {
            *uses.entry(factor.tensor).or_default() += 1;
        }
        uses
    }
}

impl Factoring<'_> {
    fn time(&self, tensor: TensorId, term: &Monomial) -> f64 {
        Work::of(self.symbols, tensor, term).time(self.sizes)
    }

    fn set(&self, plan: &mut Timed, tensor: TensorId, terms: Vec<Monomial>) {
        let time = terms.iter().map(|term| self.time(tensor, term)).sum();
        plan.0.insert(tensor, (terms, time));
    }

    fn improve(&mut self, plan: &mut Timed, sum: TensorId) {
        self.absorb(plan, sum);
        let order = self.symbols[sum].sizes.len();
        let mut rejected = Vec::new();
        while self.attempts < ATTEMPTS {
            let groups = self.common_factors(&plan.0[&sum].0, order);
            let open = groups.into_iter().filter(|(key, group)| group.len() > 1 && !rejected.contains(key));
            let Some((key, group)) = open.max_by_key(|(_, group)| group.len()) else { return };
            self.attempts += 1;
            let mut trial = plan.clone();
            self.pull_out(&mut trial, sum, &key, &group);
            if trial.total() < plan.total() {
                *plan = trial;
            } else {
                rejected.push(key);
            }
        }
    }

    /// Replaces each term that only copies an intermediate by that intermediate's own product.
    fn absorb(&self, plan: &mut Timed, sum: TensorId) {
        let (uses, slots) = (plan.uses(), Factor::head(sum, &self.symbols[sum].sizes).indices);
        let mut terms = plan.0[&sum].0.clone();
        for term in &mut terms {
            let [copied] = &term.factors[..] else { continue };
            if self.symbols[copied.tensor].kind != Kind::Intermediate || uses[&copied.tensor] > 1 {
                continue;
            }
            let (recipe, time) = &plan.0[&copied.tensor];
            let [recipe] = &recipe[..] else { continue };
            let mut direct = recipe.instantiate(&copied.indices, slots.len()).with_slots(&slots);
            let Some(coefficient) = term.coefficient.checked_mul(&recipe.coefficient) else { continue };
            direct.coefficient = coefficient;
            if self.time(sum, &direct) <= time + self.time(sum, term) {
                plan.0.remove(&copied.tensor);
                *term = direct;
            }
        }
        self.set(plan, sum, terms);
    }

    /// For each operand of a two-factor term and the indices of its partner: the terms that have
    /// it, by position, with their partners.
    fn common_factors(&self, terms: &[Monomial], order: usize) -> BTreeMap<Common, Vec<Partner>> {
        let mut groups: BTreeMap<_, Vec<Partner>> = BTreeMap::new();
        for (at, term) in terms.iter().enumerate() {
            let [a, b] = &term.factors[..] else { continue };
            let slots: Vec<Index> = term.indices().into_iter().take(order).collect();
            for (common, partner) in [(a, b), (b, a)] {
                // Numbering the summed indices by the partner's slots lines the partners up.
                let mut lined_up =
                    Monomial::of(vec![partner.clone(), common.clone()]).with_slots(&slots).factors;
                let sign = self.symbols[common.tensor].symmetry.normalise(&mut lined_up[1].indices);
                lined_up.reverse();
                let [common, partner]: [Factor; 2] =
                    Monomial::of(lined_up).with_slots(&slots).factors.try_into().expect("two factors");
                let mut indices = partner.indices.clone();
                indices.sort_unstable();
                indices.dedup();
                let group = groups.entry((common, indices)).or_default();
                if group.last().is_none_or(|&(last, ..)| last != at) {
                    group.push((at, partner, sign));
                }
            }
        }
        groups
    }

    fn pull_out(&mut self, plan: &mut Timed, sum: TensorId, (common, indices): &Common, group: &[Partner]) {
        let swaps = |partner: &Factor, a: Index, b: Index| {
            let mut swapped = partner
                .rename(|index| {
                    if index == a {
                        b
                    } else if index == b {
                        a
                    } else {
                        index
                    }
                })
                .indices;
            let mut original = partner.indices.clone();
            let symmetry = &self.symbols[partner.tensor].symmetry;
            let sign = symmetry.normalise(&mut swapped) * symmetry.normalise(&mut original);
            (swapped == original).then_some(sign)
        };
        let symmetry = Symmetry::from_classes(indices.len(), |a, b| {
            let all_have = |&sign: &Sign| {
                group.iter().all(|(_, partner, _)| swaps(partner, indices[a], indices[b]) == Some(sign))
            };
            [1, -1].into_iter().find(all_have)
        });
        let bracket = self.symbols.add(
            "",
            indices.iter().map(|index| index.size).collect(),
            symmetry,
            Kind::Intermediate,
        );
        let mut terms = plan.0[&sum].0.clone();
        let inside = |(at, partner, sign): &Partner| {
            Monomial { coefficient: terms[*at].coefficient * sign, factors: vec![partner.clone()] }
                .with_slots(indices)
        };
        self.set(plan, bracket, group.iter().map(inside).collect());
        group.iter().rev().for_each(|(at, ..)| drop(terms.remove(*at)));
        terms.push(Monomial::of(vec![common.clone(), Factor { tensor: bracket, indices: indices.clone() }]));
        self.set(plan, sum, terms);
        self.improve(plan, bracket);
    }
}
