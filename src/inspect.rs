//! What the macros make of a formula or a model: its terms, plans, costs and generated Rust.
//!
//! ```
//! use pncrit::inspect::{COROLLARY1, Request, explain};
//!
//! let request = Request { binding: Some("sampled".into()), sizes: vec![("p".into(), 47)] };
//! let explanation = &explain(COROLLARY1, &request)?[0];
//! println!("{explanation}");
//! assert!(explanation.plans[0].flops < explanation.naive_flops / 1e6);
//! # Ok::<(), pncrit::inspect::ExplainError>(())
//! ```

pub use pncrit_compiler::contraction::{
    ExplainError, Explanation, OutputTerms, PlanRow, PlanTable, Request, canonical_terms, explain,
};
pub use pncrit_compiler::model::{Expansion as ModelExpansion, explain as explain_models};

/// The source of Theorem 1 and its bindings.
pub const THEOREM1: &str = pncrit_core::__private::THEOREM1;
/// The source of Corollary 1 and its bindings.
pub const COROLLARY1: &str = pncrit_core::__private::COROLLARY1;
