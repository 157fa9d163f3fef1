//! The matrices of nalgebra and ndarray. They may hold data, but their entries cannot carry derivatives.

use syn::{Expr, Path};

pub const ACTIVE_MATRIX: &str = "a nalgebra or ndarray type cannot hold values that depend on the parameters: \
    use an array or a `Vec`, with loops and `calculus::log_det`. A matrix of data may be indexed, as in `q[(i, j)] * theta[j]`";

/// Whether the path goes through one of those types. The attribute sees only names, so it knows their aliases.
pub fn names_matrix(path: &Path) -> bool {
    path.segments.iter().any(|segment| {
        let name = segment.ident.to_string();
        let kind = name.trim_prefix("Row");
        let is_numbered = ["Matrix", "Vector", "Array"].iter().any(|it| {
            kind.strip_prefix(it).is_some_and(|size| size.starts_with(|it: char| it.is_ascii_digit()))
        });
        let is_general =
            kind.strip_prefix(['D', 'S', 'O']).is_some_and(|it| ["Matrix", "Vector"].contains(&it));
        is_numbered || is_general || name == "nalgebra" || name == "ndarray"
    })
}

/// Whether the expression calls a function of one of those types, such as `Matrix2::zeros()`.
pub fn makes_matrix(expr: &Expr) -> bool {
    matches!(expr, Expr::Call(call) if matches!(&*call.func, Expr::Path(it) if names_matrix(&it.path)))
}
