//! Models given as an R formula and a family's name, for a table of named columns.
//!
//! ```
//! use pncrit::formula::{Formula, Table};
//!
//! let dose = [0.0, 1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0, 7.0];
//! let count = [1.0, 0.0, 3.0, 2.0, 6.0, 5.0, 11.0, 12.0];
//! let table = Table::new().numbers("dose", &dose[..]).numbers("count", &count[..]);
//! let report = pncrit::assess(&Formula::new("count ~ dose", "poisson")?, &table)?;
//! assert_eq!((report.n, report.p, report.rows_dropped), (7, 2, 1));
//! # Ok::<(), pncrit::formula::Error>(())
//! ```

// `language` parses a formula into terms, `design` computes them on a `table`, and `families` hands
// the columns to the engine. `model` is the path through them.
mod compare;
mod design;
mod error;
mod families;
mod language;
mod limits;
mod model;
mod table;
mod units;
#[doc(hidden)]
pub mod wording;

pub use compare::compare;
pub use design::{Request, Response};
pub use error::Error;
pub use families::{Family, Maxent, Setting};
pub use language::Mistake;
pub use limits::{Memory, OverMemory};
pub use model::{Formula, Simulation};
pub use table::{Column, Factor, Numbering, Place, Table, TableError, find_column, is_missing_marker};
