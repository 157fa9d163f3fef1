//! Where a density has its mass, when nothing is known of its location or scale.

/// A local maximum of a log-density, and a distance over which it falls by about 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Peak {
    pub position: f64,
    pub width: f64,
}

impl Peak {
    /// Climbs from `start`. On a lattice only whole numbers are tried.
    pub fn climb(start: f64, lattice: bool, height_at: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        let mut height_at = |position: f64| height_at(position).max(f64::NEG_INFINITY);
        let (mut position, mut height) = (start, height_at(start));
        let (mut step, mut has_narrowed) = (1.0_f64, false);
        // A pattern search: the step doubles while it gains or sees no slope, and halves otherwise.
        for _ in 0..if height.is_finite() { 8000 } else { 0 } {
            let (below, above) = (height_at(position - step), height_at(position + step));
            let fall = height - below.min(above);
            if below.max(above) > height && fall.max(below.max(above) - height) > 0.1 {
                position += if above > below { step } else { -step };
                height = below.max(above);
                step *= if has_narrowed { 1.0 } else { 2.0 };
            } else if fall < 0.25 && !has_narrowed {
                step *= 2.0;
            } else if fall > 2.0 && !(lattice && step <= 1.0) {
                (step, has_narrowed) = (step / 2.0, true);
            } else {
                return (height.is_finite() && step.is_finite()).then_some(Self { position, width: step });
            }
        }
        None
    }
}
