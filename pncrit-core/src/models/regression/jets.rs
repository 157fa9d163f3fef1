//! A `#[pn_model]` likelihood as loops over rows, differentiated by jets.

use std::array::from_fn;
use std::sync::atomic::{AtomicBool, Ordering};

use super::derivatives::{Derivatives, Part, position, tuples};
use super::mending::{Doubts, RowFunction, differentiate_exactly, doubtful, sound_points};
use super::model::{Erased, RowLanes, RowModel, Traits};
use crate::calculus::{Algebra, Audit, Jet, MovingJet, Need, Number, Tape, Variable, derivatives_below};
use crate::formulas::Divergence;
use crate::numerics::passes::{BLOCK, Lane, across, for_rows, leading};
use crate::numerics::support::Support;

/// The items of a `#[pn_model]` block whose `log_likelihood` takes `R` columns and `K` predictors.
#[allow(missing_docs, reason = "docs/regression.md describes each")]
pub trait RowFunctions<const R: usize, const K: usize>: Sync {
    const TRAITS: Traits;
    fn log_likelihood<A: Algebra>(&self, response: [f64; R], predictors: [Number<A>; K]) -> Number<A>;
    fn support(&self) -> Support;

    fn log_base_measure(&self, _response: [f64; R]) -> f64 {
        0.0
    }
    fn divergence<A: Algebra>(&self, _from: [Number<A>; K], _to: [Number<A>; K]) -> Number<A> {
        f64::NAN.into()
    }
    fn response(&self, outcome: f64) -> [f64; R] {
        [outcome; R]
    }
    fn trials(&self, _response: [f64; R]) -> f64 {
        1.0
    }
    fn check_response(&self, _response: [f64; R]) -> Result<(), &'static str> {
        Ok(())
    }
    fn predictors(&self) -> usize {
        K
    }
    fn reads(&self, _response: [f64; R]) -> [Option<usize>; K] {
        std::array::from_fn(Some)
    }
    fn link(&self, response: [f64; R]) -> f64 {
        if Self::TRAITS.is_location { response[0] } else { 0.0 }
    }
    fn start(&self, _centre: f64, _spread: f64) -> Vec<f64> {
        Vec::new()
    }
    fn is_checked(&self) -> Option<&'static AtomicBool> {
        None
    }
    fn predictor_names(&self) -> Vec<String> {
        Vec::new()
    }
}

impl<'m> Erased<'m> {
    /// The loops for a `#[pn_model]` block.
    pub fn new<const R: usize, const K: usize, M: RowFunctions<R, K>>(model: &'m M) -> Self {
        let selections = match M::TRAITS.selects.then(|| model.support()) {
            Some(Support::Finite(outcomes)) => Vec::from_iter(outcomes.iter().map(|&outcome| {
                Selection::new(outcome, &model.reads(model.response(outcome)), model.predictors())
            })),
            _ => Vec::new(),
        };
        Self(Box::new(Jets { model, selections, has_been_inexact: AtomicBool::new(false) }))
    }
}

/// The predictors that one outcome reads.
struct Selection {
    outcome: f64,
    /// For each argument of the likelihood, its predictor. It is 0 where there is none.
    reads: Vec<Option<usize>>,
    /// For each entry of a jet in those arguments, the derivative in the predictors that it is.
    targets: Vec<Option<usize>>,
}

impl Selection {
    /// # Panics
    /// If a predictor is out of range or read twice, which is a mistake in the model and not in the data.
    fn new(outcome: f64, reads: &[Option<usize>], k: usize) -> Self {
        fn targets<const ORDER: usize>(reads: &[Option<usize>], k: usize, out: &mut Vec<Option<usize>>) {
            out.extend(tuples::<ORDER>(reads.len()).map(|arguments| {
                let predictors = arguments.map(|argument| reads[argument]);
                (!predictors.contains(&None)).then(|| position(k, predictors.map(Option::unwrap_or_default)))
            }));
        }
        let is_valid = |(index, read): (usize, &Option<usize>)| {
            read.is_none_or(|predictor| predictor < k && !reads[..index].contains(read))
        };
        assert!(
            k == 0 || reads.iter().enumerate().all(is_valid),
            "`reads` must give distinct predictors below {k}, but gives {reads:?} for {outcome}"
        );
        let mut all = vec![Some(0)];
        for of_order in [targets::<1>, targets::<2>, targets::<3>, targets::<4>] {
            of_order(reads, k, &mut all);
        }
        Self { outcome, reads: reads.to_vec(), targets: all }
    }
}

struct Jets<'m, M, const R: usize, const K: usize> {
    model: &'m M,
    /// For a model that selects its predictors, each outcome's.
    selections: Vec<Selection>,
    has_been_inexact: AtomicBool,
}

impl<M: RowFunctions<R, K>, const R: usize, const K: usize> Jets<'_, M, R, K> {
    /// One row's log-likelihood, as a tape records it.
    fn taped(&self, rows: RowLanes<'_>, row: usize, at: &[Number<Variable>]) -> Number<Variable> {
        let y = across(leading(rows.response), row);
        self.model.log_likelihood(y, self.model.reads(y).map(|read| read.map_or(0.0.into(), |a| at[a])))
    }

    fn taped_divergence(&self, from: &[Number<Variable>], to: &[Number<Variable>]) -> Number<Variable> {
        self.model.divergence(from_fn(|a| from[a]), from_fn(|a| to[a]))
    }

    /// The divergences to a fixed copy of the point and from it, which between them have every pole.
    fn both_divergences(&self, at: &[Number<Variable>]) -> Number<Variable> {
        let fixed: [Number<Variable>; K] = from_fn(|a| at[a].value().into());
        self.taped_divergence(at, &fixed) + self.taped_divergence(&fixed, at)
    }

    fn exactly(
        &self,
        (rows, order): (RowLanes<'_>, usize),
        functions: &[RowFunction<'_>],
        differentiate: &dyn Fn(RowLanes<'_>, &mut [Lane], &mut Doubts),
        out: &mut [Lane],
    ) {
        if !differentiate_exactly(rows, Need::log_density(order), functions, differentiate, out) {
            self.has_been_inexact.store(true, Ordering::Relaxed);
        }
    }

    /// The likelihood is asked first. It has the divergence's poles, and shows them even where the divergence's
    /// fixed end has lost every digit.
    fn divergence_exactly(
        &self,
        rows: RowLanes<'_>,
        differentiate: &dyn Fn(RowLanes<'_>, &mut [Lane], &mut Doubts),
        out: &mut [Lane],
    ) {
        let functions: [RowFunction<'_>; 2] =
            [&|row, at| self.taped(rows, row, at), &|_, at| self.both_divergences(at)];
        self.exactly((rows, 4), &functions, differentiate, out);
    }

    fn derivatives<const ORDER: usize>(&self, rows: RowLanes<'_>, out: &mut [Lane], doubts: &mut Doubts) {
        if const { M::TRAITS.selects } {
            return self.selected_derivatives::<ORDER>(rows, out, doubts);
        }
        for_rows!(row in rows.count, model = self.model, y = leading(rows.response), at = leading(rows.predictors),
            out = &mut out[..const { derivatives_below(ORDER + 1, K) }] => {
            let jet = model.log_likelihood(across(y, row), Jet::<K, ORDER>::variables(across(at, row)));
            let factor = rows.factor[row];
            doubts[row] = jet.0.is_doubtful(Need::log_density(ORDER));
            jet.0.for_each(#[inline(always)] |entry, value| out[entry][row] = scale(factor, value));
        });
    }

    fn selected_derivatives<const ORDER: usize>(
        &self,
        rows: RowLanes<'_>,
        out: &mut [Lane],
        doubts: &mut Doubts,
    ) {
        out.iter_mut().for_each(|lane| lane[..rows.count].fill(0.0));
        for row in (0..rows.count).filter(|&row| rows.factor[row] != 0.0) {
            let y = across(leading(rows.response), row);
            // Outcomes are nearly always their own indices, which saves the search.
            let is_own = |selection: &&Selection| selection.outcome == y[0];
            let selection = self.selections.get(y[0] as usize).filter(is_own);
            let Some(Selection { reads, targets, .. }) =
                selection.or_else(|| self.selections.iter().find(is_own))
            else {
                out[0][row] = f64::NAN;
                continue;
            };
            let at = std::array::from_fn(|index| reads[index].map_or(0.0, |a| rows.predictors[a][row]));
            let Number(jet) = self.model.log_likelihood(y, Jet::<K, ORDER>::variables(at));
            doubts[row] = jet.is_doubtful(Need::log_density(ORDER));
            jet.for_each(|entry, value| {
                if let Some(target) = targets[entry] {
                    out[target][row] = rows.factor[row] * value;
                }
            });
        }
    }
}

/// A divergence is flat where its ends meet, so a slope there is rounding. It can be so large that it hides
/// the other signs of lost digits, which are judged against it.
#[inline(always)]
fn has_slope<const K: usize, const ORDER: usize>(divergence: Jet<K, ORDER>) -> bool {
    let (mut slope, mut curvature) = (0.0, 0.0);
    divergence.for_each(
        #[inline(always)]
        |entry, value: f64| {
            if (1..=K).contains(&entry) {
                slope += value * value;
            } else if (K + 1..const { derivatives_below(3, K) }).contains(&entry) {
                curvature += value.abs();
            }
        },
    );
    slope > 1e-16 * curvature
}

#[inline(always)]
fn scale(factor: f64, value: f64) -> f64 {
    if factor == 0.0 { 0.0 } else { factor * value }
}

impl<M: RowFunctions<R, K>, const R: usize, const K: usize> RowModel for Jets<'_, M, R, K> {
    fn traits(&self) -> Traits {
        M::TRAITS
    }

    fn predictors(&self) -> usize {
        self.model.predictors()
    }

    fn support(&self) -> Support {
        self.model.support()
    }

    fn predictor_names(&self) -> Vec<String> {
        self.model.predictor_names()
    }

    fn differentiate(&self, order: usize, rows: RowLanes<'_>, out: &mut Derivatives) {
        let order = order.next_multiple_of(2);
        let differentiate = |rows: RowLanes<'_>, out: &mut [Lane], doubts: &mut Doubts| match order {
            0 => self.derivatives::<0>(rows, out, doubts),
            2 => self.derivatives::<2>(rows, out, doubts),
            _ => self.derivatives::<4>(rows, out, doubts),
        };
        self.exactly(
            (rows, order),
            &[&|row, at| self.taped(rows, row, at)],
            &differentiate,
            out.up_to(order),
        );
    }

    fn has_been_inexact(&self) -> bool {
        self.has_been_inexact.load(Ordering::Relaxed)
    }

    fn audit(&self, rows: RowLanes<'_>, audit: &mut Audit) {
        for row in (0..rows.count).filter(|&row| rows.factor[row] != 0.0) {
            let point = Vec::from_iter(rows.predictors.iter().map(|lane| lane[row]));
            audit.add(&point, rows.factor[row], &|at| self.taped(rows, row, at));
            if const { M::TRAITS.has_divergence } {
                audit.add(&point, rows.factor[row], &|at| self.both_divergences(at));
            }
        }
    }

    fn divergence(&self, rows: RowLanes<'_>, to: &[Lane], out: &mut Lane) {
        let mut doubts = [false; BLOCK];
        if const { M::TRAITS.has_divergence } {
            for_rows!(row in rows.count, model = self.model, from = leading::<K>(rows.predictors), to = leading::<K>(to),
                out = &mut *out, doubts = &mut doubts => {
                let (from, to) = (Jet::<K, 0>::constants(across(from, row)), Jet::constants(across(to, row)));
                let Number(divergence) = model.divergence(from, to);
                out[row] = scale(rows.factor[row], divergence.value());
                doubts[row] = divergence.is_doubtful(Need::log_density(0));
            });
            for row in doubtful(rows, &doubts) {
                let [starts, finishes] = [rows.predictors, to].map(|lanes| {
                    sound_points(&across(leading::<K>(lanes), row), &|at| self.taped(rows, row, at))
                });
                let divergence = |ends: &[_]| self.taped_divergence(&ends[..K], &ends[K..]);
                let (mut tape, mut total) = (Tape::default(), 0.0);
                for (of_start, start) in &starts {
                    for (of_finish, finish) in &finishes {
                        let ends = [&start[..], &finish[..]].concat();
                        total += of_start * of_finish * tape.record_log_density(&ends, 0, &divergence);
                    }
                }
                out[row] = rows.factor[row] * total;
            }
        } else if const { M::TRAITS.is_canonical } {
            // The divergence is then how far the tangent lies above the log-likelihood, whatever the response.
            for_rows!(row in rows.count, model = self.model, y = leading(rows.response), from = leading::<K>(rows.predictors),
                to = leading::<K>(to), out = &mut *out, doubts = &mut doubts => {
                let (y, from, to) = (across(y, row), across(from, row), across(to, row));
                let Number(there) = model.log_likelihood(y, Jet::<K, 0>::constants(to));
                let Number(here) = model.log_likelihood(y, Jet::<K, 1>::variables(from));
                let mut above = -there.value();
                here.for_each(
                    #[inline(always)]
                    |entry, value| above += if entry == 0 { value } else { value * (to[entry - 1] - from[entry - 1]) },
                );
                out[row] = scale(rows.factor[row], above);
                doubts[row] = there.is_doubtful(Need::log_density(0)) | here.is_doubtful(Need::log_density(1));
            });
            for row in doubtful(rows, &doubts) {
                let [from, to]: [[f64; K]; 2] =
                    [rows.predictors, to].map(|lanes| across(leading(lanes), row));
                let (mut tape, function) = (Tape::default(), |at: &[_]| self.taped(rows, row, at));
                let above = -tape.record_log_density(&to, 0, &function)
                    + tape.record_log_density(&from, 1, &function);
                let rise: f64 = (0..K).map(|a| tape.gradient()[a] * (to[a] - from[a])).sum();
                out[row] = rows.factor[row] * (above + rise);
            }
        }
    }

    fn information(&self, rows: RowLanes<'_>, out: &mut [Lane]) {
        if const { M::TRAITS.has_divergence } {
            let differentiate = |rows: RowLanes<'_>, out: &mut [Lane], doubts: &mut Doubts| {
                for_rows!(row in rows.count, model = self.model, at = leading::<K>(rows.predictors),
                    out = &mut out[..const { Part::Slopes.lanes(K).end }] => {
                    let (point, pairs, factor) = (across(at, row), K * (K + 1) / 2, rows.factor[row]);
                    let (from, to) = (MovingJet::moving(Jet::constants(point)), MovingJet::moving(Jet::variables(point)));
                    let divergence = model.divergence(from, to).0;
                    doubts[row] = divergence.jet.is_doubtful(Need::log_density(3)) | has_slope(divergence.jet);
                    for part in 0..K + 1 {
                        let jet = if part == 0 { divergence.jet } else { divergence.slopes[part - 1] };
                        jet.for_each(#[inline(always)] |entry, value| {
                            if let Some(pair) = entry.checked_sub(const { derivatives_below(2, K) }) {
                                out[part * pairs + pair][row] = scale(factor, value);
                            }
                        });
                    }
                });
            };
            self.divergence_exactly(rows, &differentiate, &mut out[..Part::Slopes.lanes(K).end]);
        }
    }

    fn higher(&self, rows: RowLanes<'_>, direction: Divergence, out: &mut [Lane]) {
        if const { M::TRAITS.has_divergence } {
            // One loop serves both directions: it is told which end of the divergence moves.
            let is_forward = f64::from(direction == Divergence::Forward);
            let differentiate = |rows: RowLanes<'_>, out: &mut [Lane], doubts: &mut Doubts| {
                for_rows!(row in rows.count, model = self.model, at = leading::<K>(rows.predictors),
                    out = &mut out[..const { derivatives_below(5, K) - derivatives_below(3, K) }] => {
                    let (point, factor) = (across(at, row), rows.factor[row]);
                    let (from, to) = (Jet::<K, 4>::moving_at(point, 1.0 - is_forward), Jet::moving_at(point, is_forward));
                    let Number(divergence) = model.divergence(from, to);
                    doubts[row] = divergence.is_doubtful(Need::log_density(4)) | has_slope(divergence);
                    divergence.for_each(#[inline(always)] |entry, value| {
                        if let Some(entry) = entry.checked_sub(const { derivatives_below(3, K) }) {
                            out[entry][row] = scale(factor, -value);
                        }
                    });
                });
            };
            let out = &mut out[..derivatives_below(5, K) - derivatives_below(3, K)];
            self.divergence_exactly(rows, &differentiate, out);
        }
    }

    fn add_log_base_measure(&self, rows: RowLanes<'_>, out: &mut Lane) {
        for_rows!(row in rows.count, model = self.model, y = leading(rows.response) => {
            out[row] += scale(rows.factor[row], model.log_base_measure(across(y, row)));
        });
    }

    fn respond(&self, count: usize, response: &mut [Lane]) {
        for row in 0..if R > 1 { count } else { 0 } {
            let columns = self.model.response(response[0][row]);
            response.iter_mut().zip(columns).for_each(|(lane, value)| lane[row] = value);
        }
    }

    fn trials(&self, count: usize, response: &[Lane], out: &mut Lane) {
        (0..count).for_each(|row| out[row] = self.model.trials(across(leading(response), row)));
    }

    fn check(&self, columns: &[&[f64]], row: usize) -> Result<(), &'static str> {
        self.model.check_response(std::array::from_fn(|column| columns[column][row]))
    }

    fn links(&self, count: usize, response: &[Lane], out: &mut Lane) {
        for_rows!(row in count, model = self.model, y = leading(response) => out[row] = model.link(across(y, row)));
    }

    fn start(&self, centre: f64, spread: f64) -> Vec<f64> {
        self.model.start(centre, spread)
    }

    fn is_checked(&self) -> Option<&'static AtomicBool> {
        self.model.is_checked()
    }
}
