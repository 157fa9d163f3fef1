//! Terms, steps and costs as a person reads them.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::Signed;

use super::algebra::{Index, Monomial, Rational};
use super::plan::polynomial::Polynomial;
use super::schedule::{Access, Kernel, Schedule, Step, Value};
use super::symbols::{Kind, SizeId, SizeKind, Symbols};
use super::symmetry::Block;

const INDEX_LETTERS: &str = "ijklmnuvwabcdef";
const ROW_LETTERS: &str = "rst";
const GROUP_LETTERS: &str = "gh";
const ENTRY_LETTERS: &str = "efgh";

/// The names of the indices of one term.
pub struct Letters(BTreeMap<Index, String>);

impl Letters {
    /// Slots get the letters in `own`, and other indices those that the formula uses for their size, or else
    /// the usual ones. None gets a name that is `taken`.
    pub fn new(symbols: &Symbols, own: &[String], indices: Vec<Index>, taken: &BTreeSet<String>) -> Self {
        let (mut names, mut taken) = (BTreeMap::new(), taken.clone());
        for &index in &indices {
            names.extend(
                own.get(index.id)
                    .filter(|&letter| taken.insert(letter.clone()))
                    .map(|letter| (index, letter.clone())),
            );
        }
        for index in indices {
            let mut used = symbols[index.size].letters.clone();
            used.sort_by_key(|&(_, summed)| summed);
            let usual = match symbols[index.size].kind {
                SizeKind::Rows { of: Some(_) } => GROUP_LETTERS,
                SizeKind::Rows { of: None } => ROW_LETTERS,
                _ if used.is_empty() => ENTRY_LETTERS,
                _ => INDEX_LETTERS,
            };
            let numbered = (1..).map(|number| format!("{}_{number}", &usual[..1]));
            let mut supply = used
                .into_iter()
                .map(|(letter, _)| letter)
                .chain(usual.chars().map(String::from))
                .chain(numbered);
            names.entry(index).or_insert_with(|| {
                supply.find(|letter| taken.insert(letter.clone())).expect("the supply is endless")
            });
        }
        Self(names)
    }

    /// Named in the order in which the step's text meets them.
    pub fn of_step(schedule: &Schedule, step: &Step, taken: &BTreeSet<String>) -> Self {
        let indices = [&step.result]
            .into_iter()
            .chain(&step.operands)
            .flat_map(|access| shown_indices(schedule, access));
        Self::new(
            &schedule.symbols,
            &schedule.symbols[schedule[step.result.value].tensor].letters,
            indices.collect(),
            taken,
        )
    }

    pub fn get(&self, index: Index) -> &str {
        &self.0[&index]
    }

    pub fn indexed(&self, name: &str, indices: &[Index]) -> String {
        let letters: Vec<&str> = indices.iter().map(|&index| self.get(index)).collect();
        if indices.is_empty() { name.to_owned() } else { format!("{name}[{}]", letters.join(",")) }
    }
}

/// A term of a tensor with `order` slots, with its sign in front. `own` names the slots, if it is not empty.
pub fn term(symbols: &Symbols, term: &Monomial, order: usize, own: &[String]) -> String {
    let slots = term.indices().into_iter().filter(|index| index.id < order);
    let letters = Letters::new(
        symbols,
        own,
        slots.chain(term.factors.iter().flat_map(|factor| factor.indices.clone())).collect(),
        &BTreeSet::new(),
    );
    let factors = term.factors.iter().map(|factor| match symbols[factor.tensor].kind {
        Kind::Power(base, exponent) => {
            raised(&letters.indexed(&symbols[base].name, &factor.indices), exponent)
        }
        _ => letters.indexed(&symbols[factor.tensor].name, &factor.indices),
    });
    let members = || term.factors.iter().filter(|factor| symbols[factor.tensor].kind == Kind::Membership);
    let rows = term.indices().into_iter().filter(|index| {
        index.id >= order
            && symbols.counts_rows(index.size)
            && members().all(|member| member.indices[1] != *index)
    });
    let sign = if term.coefficient.is_negative() { "-" } else { "+" };
    format!(
        "{sign} {}",
        product(term.coefficient.abs(), factors.collect(), rows.map(|row| letters.get(row)).collect())
    )
}

fn raised(base: &str, exponent: Rational) -> String {
    if exponent.is_integer() { format!("{base}^{exponent}") } else { format!("{base}^({exponent})") }
}

fn product(coefficient: Rational, factors: Vec<String>, means: Vec<&str>) -> String {
    let mut text = factors.join(" ");
    if !means.is_empty() {
        text = format!("mean({}, {text})", means.join(", "));
    }
    if coefficient == Rational::ONE && !factors.is_empty() {
        text
    } else {
        format!("{coefficient} {text}").trim_end().to_owned()
    }
}

/// The name of each value of a schedule: its tensor's, or a number for an intermediate.
pub fn value_names(schedule: &Schedule) -> Vec<String> {
    let mut numbers = BTreeMap::new();
    let mut fresh = (1..)
        .map(|number| format!("x{number}"))
        .filter(|name| schedule.symbols.tensors.iter().all(|tensor| tensor.name != *name));
    let name = |value: &Value| match schedule.symbols[value.tensor].name.as_str() {
        "" => numbers
            .entry(value.tensor)
            .or_insert_with(|| fresh.next().expect("the supply is endless"))
            .clone(),
        name => name.to_owned(),
    };
    schedule.values.iter().map(name).collect()
}

/// The indices of an access in the order of storage, and then the one that it picks, if any.
fn shown_indices(schedule: &Schedule, access: &Access) -> Vec<Index> {
    let picked =
        access.indices.last().filter(|_| schedule.symbols.is_positions(schedule[access.value].tensor));
    schedule.stored_indices(access).into_iter().chain(picked.copied()).collect()
}

/// An operand, with its indices in the order of storage.
pub fn access(schedule: &Schedule, outer: &Access, names: &[String], letters: &Letters) -> String {
    let Some(fused) = schedule.fused.get(&outer.value) else {
        return letters.indexed(&names[outer.value.0], &shown_indices(schedule, outer));
    };
    let term = |(coefficient, operands): &(Rational, Vec<Access>)| {
        let factors = operands.iter().map(|operand| access(schedule, &operand.within(outer), names, letters));
        format!(
            "{} {}",
            if coefficient.is_negative() { "-" } else { "+" },
            product(coefficient.abs(), factors.collect(), vec![])
        )
    };
    let sum = fused.terms.iter().map(term).collect::<Vec<_>>().join(" ");
    raised(&format!("({})", sum.trim_prefix("+ ")), fused.exponent)
}

/// A step in index notation. Round brackets mark the slots of the result that are packed together.
pub fn step(schedule: &Schedule, step: &Step, names: &[String], letters: &Letters) -> String {
    let indexed = |operand: &Access| access(schedule, operand, names, letters);
    let block = |block: &Block<Index>| {
        let joined = block.members().iter().map(|&index| letters.get(index)).collect::<Vec<_>>().join(",");
        if block.members().len() > 1 { format!("({joined})") } else { joined }
    };
    let slots: Vec<String> = schedule.blocks(&step.result).iter().map(block).collect();
    let name = &names[step.result.value.0];
    let result = if slots.is_empty() { name.clone() } else { format!("{name}[{}]", slots.join(",")) };
    let right = match step.kernel {
        Kernel::Constant => match schedule.symbols[schedule[step.result.value].tensor].kind {
            Kind::Ones => "1".to_owned(),
            _ => "0 or 1".to_owned(),
        },
        Kernel::Invert => format!("inverse({})", names[step.operands[0].value.0]),
        Kernel::Unpack => format!("both triangles of {}", names[step.operands[0].value.0]),
        Kernel::Power(exponent) => raised(&indexed(&step.operands[0]), exponent),
        Kernel::Store => "its block".to_owned(),
        Kernel::GroupSum => {
            let [row, group] = [&step.operands[0], &step.result].map(|access| letters.get(access.indices[0]));
            format!("sum({row} in {group}, {})", indexed(&step.operands[0]))
        }
        _ => {
            let indices = step.operands.iter().flat_map(|access| &access.indices);
            let mut rows =
                indices.filter(|index| Some(index.size) == step.mean && !step.result.indices.contains(index));
            let means = rows.next().map(|&row| letters.get(row)).into_iter().collect();
            product(step.coefficient, step.operands.iter().map(indexed).collect(), means)
        }
    };
    format!("{result} {} {right}", if step.overwrite { "=" } else { "+=" })
}

/// How the multiply-adds of a step grow, as in `n p^3/6`.
pub fn scaling(schedule: &Schedule, step: &Step) -> String {
    let (factor, extent) = schedule.multiply_adds(step);
    let mut count = Polynomial::default();
    count.add(factor, &extent);
    polynomial(&schedule.symbols, &count)
}

pub fn polynomial(symbols: &Symbols, polynomial: &Polynomial) -> String {
    let term = |(powers, &coefficient): (&Vec<SizeId>, &f64)| {
        let mut powers = powers.clone();
        powers.sort_by_key(|&size| !symbols.counts_rows(size));
        let power = |run: &[SizeId]| match run.len() {
            1 => symbols[run[0]].name.clone(),
            exponent => format!("{}^{exponent}", symbols[run[0]].name),
        };
        // Coefficients are whole numbers over products of small factorials.
        let exact = Rational::new((coefficient * 5760.0).round() as i64, 5760);
        let text =
            product((*exact.numer()).into(), powers.chunk_by(|a, b| a == b).map(power).collect(), vec![]);
        if *exact.denom() == 1 { text } else { format!("{text}/{}", exact.denom()) }
    };
    let terms: Vec<String> = polynomial.0.iter().rev().filter(|(_, c)| **c != 0.0).map(term).collect();
    if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") }
}
