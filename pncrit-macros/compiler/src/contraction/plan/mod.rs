//! From sums of monomials to sums of cheap steps over shared intermediates.

mod contexts;
mod cost;
mod factoring;
mod groups;
mod network;
mod operators;
pub mod polynomial;
mod powers;
mod search;
mod sparse;
mod subsets;

use std::collections::{BTreeMap, BTreeSet};

use super::algebra::{Monomial, System};
use super::symbols::{SizeId, SizeKind, Symbols, TensorId};
use cost::Work;
use network::{Intermediates, Network};
use polynomial::Polynomial;

/// The sizes that a plan is first made for.
pub const TYPICAL_SIZE: f64 = 48.0;
pub const TYPICAL_ROWS: f64 = 20_000.0;
const TYPICAL_GROUPS: f64 = 2_000.0;
/// Another plan earns its code if it is this much faster somewhere.
const WORTH_KEEPING: f64 = 1.5;
const MAX_PLANS: usize = 4;
/// The most run-time sizes that are varied one by one.
const MAX_VARIED: usize = 6;

/// A system in which every term is one step.
#[derive(Clone)]
pub struct Plan {
    pub system: System,
    /// The estimated time, by which a plan is picked at run time.
    pub time: Polynomial,
}

/// The plans that can win, the one for typical sizes first. On failure, a misused operator.
pub fn plans(systems: &[System]) -> Result<Vec<Plan>, TensorId> {
    let probes = probes(&systems[0]);
    let joined: Vec<System> = systems.iter().filter_map(contexts::joined).collect();
    let planners = systems
        .iter()
        .chain(&joined)
        .map(|system| Planner::new(system, &probes[0]))
        .collect::<Result<Vec<_>, _>>()?;
    let mut kept: Vec<Plan> = Vec::new();
    for sizes in &probes {
        let time = |plan: &Plan| plan.time.at(sizes);
        let best =
            planners.iter().map(|planner| planner.plan(sizes)).min_by(|a, b| time(a).total_cmp(&time(b)));
        kept.extend(best.filter(|best| kept.iter().all(|other| time(other) > WORTH_KEEPING * time(best))));
        if kept.len() == MAX_PLANS {
            break;
        }
    }
    Ok(kept)
}

/// The value of every size when nothing is known about the call.
pub fn typical_size(symbols: &Symbols, size: SizeId) -> f64 {
    match symbols[size].kind {
        SizeKind::Rows { of: None } => TYPICAL_ROWS,
        SizeKind::Rows { of: Some(_) } => TYPICAL_GROUPS,
        SizeKind::Runtime { typical: Some(typical) } => typical as f64,
        _ => TYPICAL_SIZE,
    }
}

/// Points at which different plans might win: typical sizes, few wide rows, and each size far
/// below or above the others.
fn probes(system: &System) -> Vec<Vec<f64>> {
    let symbols = &system.symbols;
    let factors = system.equations.values().flatten().flat_map(|term| &term.factors);
    let tensors = factors.flat_map(|factor| symbols.parts(factor.tensor).chain([factor.tensor]));
    let used: BTreeSet<SizeId> = tensors.flat_map(|tensor| symbols[tensor].sizes.clone()).collect();
    let is_open = |size: &SizeId| {
        matches!(symbols[*size].kind, SizeKind::Runtime { typical: None } | SizeKind::Constant)
    };
    let open: Vec<SizeId> = used.iter().copied().filter(is_open).collect();
    let mut probes = vec![symbols.size_values(|size| typical_size(symbols, size))];
    if used.iter().any(|&size| symbols.counts_rows(size)) {
        let wide = |size| {
            if symbols.counts_rows(size) || is_open(&size) { 400.0 } else { typical_size(symbols, size) }
        };
        probes.push(symbols.size_values(wide));
    }
    if open.len() > 1 {
        for value in [3.0, 3000.0] {
            let vary = |varied: &SizeId| {
                symbols.size_values(|size| if size == *varied { value } else { typical_size(symbols, size) })
            };
            probes.extend(open.iter().take(MAX_VARIED).map(vary));
        }
    }
    probes
}

/// The part of planning that does not depend on the sizes.
struct Planner {
    /// With each term replaced by the intermediate for its whole product.
    system: System,
    /// The equations that are one step as they stand: powers, callbacks, and sums within groups.
    fixed: BTreeMap<TensorId, Vec<Monomial>>,
    networks: Vec<Network>,
}

impl Planner {
    fn new(system: &System, sizes: &[f64]) -> Result<Self, TensorId> {
        let mut system = system.clone();
        let mut fixed = powers::extract(&mut system);
        fixed.extend(operators::extract(&mut system)?);
        fixed.extend(groups::extract(&mut system));
        sparse::list_entries(&mut system);
        let (mut networks, mut known) = (Vec::new(), Intermediates::new());
        for (&tensor, terms) in &mut system.equations {
            let order = system.symbols[tensor].sizes.len();
            for term in terms.iter_mut().filter(|term| !term.factors.is_empty()) {
                let network = Network::new(&mut system.symbols, &mut known, term, order, sizes);
                let whole = network.nodes.last().expect("a term has factors");
                *term = Monomial {
                    coefficient: term.coefficient * whole.sign,
                    factors: vec![whole.factor.clone()],
                };
                networks.push(network);
            }
        }
        Ok(Self { system, fixed, networks })
    }

    fn plan(&self, sizes: &[f64]) -> Plan {
        let mut system = self.system.clone();
        system.equations.extend(
            search::search(&self.networks, sizes).into_iter().map(|(tensor, term)| (tensor, vec![term])),
        );
        factoring::improve(&mut system, sizes);
        let mut time = Polynomial::default();
        for (&tensor, terms) in &system.equations {
            terms.iter().for_each(|term| Work::of(&system.symbols, tensor, term).add_to(&mut time));
        }
        system.equations.extend(self.fixed.clone());
        Plan { system, time }
    }
}
