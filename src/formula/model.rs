//! A formula with its family, and the one path from a table to the engine.

use std::cell::Cell;
use std::fmt;

use super::design::{Evaluator, Request, Response, add_requests};
use super::families::{Family, Job, Maxent, Settings};
use super::language::{Mistake, Syntax, Terms};
use super::units::UnitColumns;
use super::{Error, Memory, Table, find_column};
use crate::likelihood::Link;
use crate::simulation::{Replicates, Study};
use crate::{Data, Estimate, Model, Then, Units};

/// A model in R's notation, with its family. It prints as `family: formula`.
#[derive(Clone, Debug)]
pub struct Formula {
    source: String,
    syntax: Syntax,
    pub(super) family: Family,
    roles: Roles,
    pub(super) settings: Settings,
    pub(super) maxent: Maxent,
    pub(super) memory: Memory,
    /// The columns of the whole data, where the table holds only some.
    header: Option<Vec<String>>,
}

/// The columns that are no part of the formula, but have a role in the model. They are found, kept
/// out of `.` and checked for missing values through `each`, and reach a family through `Job`.
#[derive(Clone, Debug, Default)]
pub(super) struct Roles {
    pub frequency_weights: Option<String>,
    pub sampling_weights: Option<String>,
    pub cluster: Option<String>,
}

impl Roles {
    /// Each column's name, and whether it holds categories.
    fn each(&mut self) -> impl Iterator<Item = (&mut String, bool)> {
        let roles = [
            (&mut self.frequency_weights, false),
            (&mut self.sampling_weights, false),
            (&mut self.cluster, true),
        ];
        roles.into_iter().filter_map(|(name, is_category)| Some((name.as_mut()?, is_category)))
    }
}

/// A formula whose names are those of a table.
pub(super) struct Resolved {
    terms: Terms,
    roles: Roles,
    pub requests: Vec<Request>,
}

/// The outcome of [`Formula::simulate`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulation {
    /// The losses.
    pub replicates: Replicates,
    /// The number of rows left out for missing values.
    pub rows_dropped: usize,
    /// Sentences that the reader should see.
    pub warnings: Vec<String>,
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:", self.family)?;
        self.source.split_whitespace().try_for_each(|word| write!(f, " {word}"))
    }
}

impl Formula {
    /// Parses `formula`, for the [`Family`] of this name.
    ///
    /// # Errors
    /// If there is no such family, or the formula is malformed.
    pub fn new(formula: &str, family: &str) -> Result<Self, Error> {
        Ok(Self {
            family: family.parse()?,
            syntax: Syntax::parse(formula).map_err(|mistake| Error::from(mistake).in_formula(formula))?,
            source: formula.to_owned(),
            roles: Roles::default(),
            settings: Settings::default(),
            maxent: Maxent::default(),
            memory: Memory::default(),
            header: None,
        })
    }

    /// Counts each row as many times as this column says.
    #[must_use]
    pub fn frequency_weights(mut self, column: impl Into<String>) -> Self {
        self.roles.frequency_weights = Some(column.into());
        self
    }

    /// Weights each row by this column, as in a survey. The weights add nothing to the sample size.
    #[must_use]
    pub fn sampling_weights(mut self, column: impl Into<String>) -> Self {
        self.roles.sampling_weights = Some(column.into());
        self
    }

    /// Makes one unit of the rows that share a value in this column. Every size then counts clusters.
    #[must_use]
    pub fn cluster(mut self, column: impl Into<String>) -> Self {
        self.roles.cluster = Some(column.into());
        self
    }

    /// Chooses the link of a `logistic`, `binomial` or `ordinal` model.
    #[must_use]
    pub fn link(mut self, link: Link) -> Self {
        self.family.link = Some(link);
        self
    }

    /// Makes each trial of `cbind(successes, failures)` a unit of the sample, and not each row.
    #[must_use]
    pub fn independent_trials(mut self) -> Self {
        self.settings.independent_trials = true;
        self
    }

    /// Takes the divergence between the distributions of min(time, `horizon`). With `Surv()` the default
    /// is the longest time, and without it there is none.
    #[must_use]
    pub fn horizon(mut self, horizon: f64) -> Self {
        self.settings.horizon = Some(horizon);
        self
    }

    /// Sets the bounds at which a `tobit` model's response is censored. With neither, it is below at 0.
    #[must_use]
    pub fn censored(mut self, lower: Option<f64>, upper: Option<f64>) -> Self {
        (self.settings.lower, self.settings.upper) = (lower, upper);
        self
    }

    /// Sets what only the `maxent` family uses.
    #[must_use]
    pub fn maxent(self, maxent: Maxent) -> Self {
        Self { maxent, ..self }
    }

    /// Refuses a job that needs more memory than this.
    #[must_use]
    pub fn memory(self, memory: Memory) -> Self {
        Self { memory, ..self }
    }

    /// The family.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The names of columns in the formula, as it spells them.
    pub fn names(&self) -> Vec<&str> {
        self.syntax.names()
    }

    /// The columns that some `models` need of data with this `header`, for a caller who would rather
    /// not read or convert them all. The models remember the header, so that `.` keeps its meaning.
    ///
    /// # Errors
    /// If a column is not there, or a formula does not suit its family.
    pub fn select(models: &mut [Self], header: &[impl AsRef<str>]) -> Result<Vec<Request>, Error> {
        let mut requests = Vec::new();
        for model in models {
            model.header = Some(header.iter().map(|name| name.as_ref().to_owned()).collect());
            model
                .resolve(&Table::new())?
                .requests
                .into_iter()
                .for_each(|request| request.add_to(&mut requests));
        }
        Ok(requests)
    }

    /// Runs a study with the table's complete rows as the truth, and keeps what the reader should know of them.
    ///
    /// # Errors
    /// If the formula does not suit the table, or as for [`Study::run`].
    pub fn simulate(&self, table: &Table<'_>, study: &Study<'_>) -> Result<Simulation, Error> {
        let noting = Noting { formula: self, notes: Cell::default() };
        let replicates = study.run(&noting, table)?;
        let (rows_dropped, mut warnings) = noting.notes.take();
        warnings.extend(
            self.roles.cluster.iter().map(|name| format!("Each n counts whole clusters of `{name}`.")),
        );
        Ok(Simulation { replicates, rows_dropped, warnings })
    }

    /// As [`Model::estimate`], but the estimate keeps the engine's name for the model.
    fn estimate_rows(
        &self,
        table: &Table<'_>,
        request: &crate::Request<'_>,
        then: Then<'_>,
    ) -> Result<(), Error> {
        if !request.units.is_plain() {
            return Err(Error::Unsupported {
                family: self.family.name(),
                what: "`Units` with a table: name their columns in the formula's settings",
            });
        }
        self.with_job(table, |job| {
            let job = Job { has_second_order: request.has_second_order, seed: request.seed, ..job };
            let rows = job.evaluator.table;
            let locate = |row: usize| rows.numbering.of(row).to_string();
            job.prepare()?.estimate(&request.in_units(Units::new()), &mut |estimate| {
                let mut estimate: Estimate<'_> = estimate;
                estimate.warnings.splice(0..0, rows.warnings.iter().cloned());
                estimate.rows_dropped = rows.rows_dropped;
                estimate.locate = estimate.locate.or(Some(&locate));
                then(estimate)
            })
        })
    }

    /// What stands left of `~`, in the table's complete rows.
    ///
    /// # Errors
    /// If the formula has no response, or does not suit the table.
    pub fn response(&self, table: &Table<'_>) -> Result<Response<'static>, Error> {
        self.with_job(table, |job| Ok(job.response()?.into_owned()))
    }

    /// Calls `run` on the complete rows, and says where in the formula or the table any failure lies.
    pub(super) fn with_job<T>(
        &self,
        table: &Table<'_>,
        run: impl FnOnce(Job<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Resolved { terms, roles, requests } = self.resolve(table)?;
        let mut rows = table.select(requests.iter().map(|request| request.name.as_str()))?;
        rows.warnings.extend(terms.warnings.iter().cloned());
        let unit_columns = &UnitColumns::new(&rows, &roles)?;
        let evaluator = Evaluator { table: &rows, weights: unit_columns.frequencies.as_deref() };
        run(Job { formula: self, terms: &terms, evaluator, unit_columns, has_second_order: true, seed: 0 })
            .map_err(|error| error.in_rows(&rows.numbering).in_formula(&self.source))
    }

    /// The same model, for any table that has the columns which it needs of this one.
    pub(super) fn with_header_of(&self, table: &Table<'_>) -> Self {
        let names = || table.names().into_iter().map(String::from).collect();
        Self { header: self.header.clone().or_else(|| Some(names())), ..self.clone() }
    }

    pub(super) fn resolve(&self, table: &Table<'_>) -> Result<Resolved, Error> {
        let header = self
            .header
            .as_ref()
            .map_or_else(|| table.names(), |names| names.iter().map(String::as_str).collect());
        let (mut roles, mut of_roles) = (self.roles.clone(), Vec::new());
        for (name, is_category) in roles.each() {
            *name = header[find_column(&header, name)?].to_owned();
            of_roles.push(Request { name: name.clone(), is_category, is_declared: is_category });
        }
        if self.family.is_maxent() {
            self.maxent.discrete.iter().try_for_each(|name| find_column(&header, name).map(drop))?;
        }
        let expand = || {
            let mut syntax = self.syntax.clone();
            syntax.visit_names(|name, span| {
                header[find_column(&header, name).map_err(|error| Mistake::at(span, error))?]
                    .clone_into(name);
                Ok(())
            })?;
            let is_free = |name: &&str| !name.is_empty() && of_roles.iter().all(|role| role.name != *name);
            let terms = Terms::expand(&syntax, &Vec::from_iter(header.iter().copied().filter(is_free)))?;
            self.family.check(&terms, self.settings)?;
            Ok(terms)
        };
        let terms = expand().map_err(|error: Error| error.in_formula(&self.source))?;
        let mut requests = Vec::new();
        add_requests(&terms, self.family.categories(), &mut requests);
        of_roles.into_iter().for_each(|request| request.add_to(&mut requests));
        Ok(Resolved { terms, roles, requests })
    }
}

impl Data for Table<'_> {
    type Rows = Self;

    fn rows(&self) -> &Self {
        self
    }
}

/// It is fitted to the table's complete rows.
impl Model<Table<'_>> for Formula {
    type Error = Error;

    fn estimate(&self, table: &Table<'_>, request: &crate::Request<'_>, then: Then<'_>) -> Result<(), Error> {
        self.estimate_rows(table, request, &mut |mut estimate| {
            estimate.model = self.to_string();
            then(estimate)
        })
    }
}

/// A formula that notes the rows dropped and the warnings, of which replicates keep no record.
struct Noting<'a> {
    formula: &'a Formula,
    notes: Cell<(usize, Vec<String>)>,
}

impl Model<Table<'_>> for Noting<'_> {
    type Error = Error;

    fn estimate(&self, table: &Table<'_>, request: &crate::Request<'_>, then: Then<'_>) -> Result<(), Error> {
        self.formula.estimate_rows(table, request, &mut |estimate| {
            self.notes.set((estimate.rows_dropped, estimate.warnings.clone()));
            then(estimate)
        })
    }
}
