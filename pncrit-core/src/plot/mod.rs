//! Small charts as SVG text.
//!
//! ```
//! use pncrit_core::plot::{Axis, Chart};
//!
//! let svg = Chart::new("Risk of y ~ x", Axis::log("n"), Axis::log("risk"))
//!     .line("one term", [(100.0, 0.03), (1000.0, 0.003)])
//!     .horizontal("threshold", 0.02)
//!     .to_svg();
//! assert!(svg.contains("threshold"));
//! ```

mod axis;
mod svg;

pub use axis::Axis;
pub use svg::grid;

/// A chart with one pair of axes. Titles and labels are plain text, whatever characters they hold.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    subtitle: String,
    x: Axis,
    y: Axis,
    /// What is drawn, each with its label.
    layers: Vec<(String, Layer)>,
}

#[derive(Clone, Debug)]
enum Layer {
    Line { points: Vec<(f64, f64)>, dashed: bool },
    Points(Vec<(f64, f64, f64)>),
    Horizontal(f64),
    Vertical(f64),
    Band(f64, f64),
    Bars { edges: Vec<f64>, heights: Vec<f64> },
}

impl Chart {
    /// An empty chart.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), subtitle: String::new(), x, y, layers: Vec::new() }
    }

    /// Sets the line under the title.
    #[must_use]
    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// Adds a solid line through `points`.
    #[must_use]
    pub fn line(mut self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|&point| self.admit(point)).collect();
        self.with(label, Layer::Line { points, dashed: false })
    }

    /// Adds a dashed line through `points`.
    #[must_use]
    pub fn dashed(mut self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|&point| self.admit(point)).collect();
        self.with(label, Layer::Line { points, dashed: true })
    }

    /// Adds points given as x, y and the half-length of an error bar.
    #[must_use]
    pub fn points(
        mut self,
        label: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Self {
        let points: Vec<_> = points.into_iter().filter(|&(x, y, _)| self.admit((x, y))).collect();
        for &(_, y, error) in &points {
            self.y.include(y - error);
            self.y.include(y + error);
        }
        self.with(label, Layer::Points(points))
    }

    /// Adds a labelled rule at height `y`.
    #[must_use]
    pub fn horizontal(mut self, label: impl Into<String>, y: f64) -> Self {
        self.y.include(y);
        self.with(label, Layer::Horizontal(y))
    }

    /// Adds a labelled rule at `x`.
    #[must_use]
    pub fn vertical(mut self, label: impl Into<String>, x: f64) -> Self {
        self.x.include(x);
        self.with(label, Layer::Vertical(x))
    }

    /// Shades the strip between two values of x.
    #[must_use]
    pub fn band(mut self, label: impl Into<String>, low: f64, high: f64) -> Self {
        self.x.include(low);
        self.x.include(high);
        self.with(label, Layer::Band(low, high))
    }

    /// Adds a bar between each pair of neighbouring `edges`.
    #[must_use]
    pub fn bars(mut self, edges: &[f64], heights: &[f64]) -> Self {
        edges.iter().for_each(|&edge| self.x.include(edge));
        heights.iter().chain(&[0.0]).for_each(|&height| self.y.include(height));
        self.with("", Layer::Bars { edges: edges.to_vec(), heights: heights.to_vec() })
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> String {
        grid(std::slice::from_ref(self), 1)
    }

    /// Makes room for a point, and says whether the axes can show it.
    fn admit(&mut self, (x, y): (f64, f64)) -> bool {
        let can_show = self.x.can_show(x) && self.y.can_show(y);
        if can_show {
            self.x.include(x);
            self.y.include(y);
        }
        can_show
    }

    fn with(mut self, label: impl Into<String>, layer: Layer) -> Self {
        self.layers.push((label.into(), layer));
        self
    }
}
