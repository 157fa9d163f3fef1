//! Draws charts.

use super::{Chart, Layer};

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 460.0;
const LEFT: f64 = 78.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 88.0;
const BOTTOM: f64 = HEIGHT - 54.0;

/// The width of a typical character of a label, for spacing.
const CHARACTER: f64 = 6.8;

/// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const COLOURS: [&str; 5] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"];
const INK: &str = "#444";

/// Several charts as one SVG document, in rows of `columns`.
pub fn grid(charts: &[Chart], columns: usize) -> String {
    let columns = columns.max(1);
    let (width, height) = (WIDTH * columns as f64, HEIGHT * charts.len().div_ceil(columns) as f64);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"13\" \
         fill=\"{INK}\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
    );
    for (at, chart) in charts.iter().enumerate() {
        let (x, y) = (WIDTH * (at % columns) as f64, HEIGHT * (at / columns) as f64);
        let mut canvas = Canvas { chart, elements: Vec::new() };
        canvas.frame();
        canvas.layers();
        svg += &format!("<g transform=\"translate({x} {y})\">\n{}\n</g>\n", canvas.elements.join("\n"));
    }
    svg + "</svg>\n"
}

/// Text that is safe between tags, cut to `most` characters.
fn escaped(text: &str, most: usize) -> String {
    let mut safe = String::new();
    for (at, character) in text.chars().enumerate() {
        match character {
            _ if at == most => return safe + "…",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '"' => safe += "&quot;",
            '\'' => safe += "&apos;",
            // XML has no way to write most of these.
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => safe.push(' '),
            _ => safe.push(character),
        }
    }
    safe
}

struct Canvas<'a> {
    chart: &'a Chart,
    elements: Vec<String>,
}

impl Canvas<'_> {
    fn x(&self, value: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * self.chart.x.fraction(value)
    }

    fn y(&self, value: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * self.chart.y.fraction(value)
    }

    fn text(&mut self, (x, y): (f64, f64), anchor: &str, style: &str, text: &str, most: usize) {
        let text = escaped(text, most);
        self.elements
            .push(format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\"{style}>{text}</text>"));
    }

    fn stroke(&mut self, points: &[(f64, f64)], colour: &str, width: f64, dashed: bool) {
        let points: Vec<String> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.elements.push(format!(
            "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"{}/>",
            points.join(" "),
            if dashed { " stroke-dasharray=\"6 4\"" } else { "" }
        ));
    }

    fn dot(&mut self, (x, y): (f64, f64), colour: &str) {
        self.elements.push(format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"4\" fill=\"{colour}\"/>"));
    }

    fn frame(&mut self) {
        let chart = self.chart;
        self.text((LEFT, 26.0), "start", " font-size=\"16\" font-weight=\"bold\"", &chart.title, 62);
        self.text((LEFT, 47.0), "start", "", &chart.subtitle, 90);
        for (value, label) in chart.x.ticks() {
            let x = self.x(value);
            self.stroke(&[(x, TOP), (x, BOTTOM + 4.0)], "#e6e6e6", 1.0, false);
            self.text((x, BOTTOM + 19.0), "middle", "", &label, 24);
        }
        for (value, label) in chart.y.ticks() {
            let y = self.y(value);
            self.stroke(&[(LEFT - 4.0, y), (RIGHT, y)], "#e6e6e6", 1.0, false);
            self.text((LEFT - 8.0, y + 4.5), "end", "", &label, 24);
        }
        self.stroke(&[(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], INK, 1.0, false);
        self.text(((LEFT + RIGHT) / 2.0, HEIGHT - 12.0), "middle", "", &chart.x.label, 90);
        self.text((-(TOP + BOTTOM) / 2.0, 18.0), "middle", " transform=\"rotate(-90)\"", &chart.y.label, 50);
    }

    fn layers(&mut self) {
        let mut colours = COLOURS.into_iter().cycle();
        let (mut legend, legend_y) = (LEFT, TOP - 17.0);
        let mut rule_label_y = TOP;
        for (label, layer) in &self.chart.layers {
            let mut colour = || colours.next().unwrap_or(INK);
            match layer {
                Layer::Line { points, dashed } => {
                    let colour = colour();
                    let points: Vec<_> = points.iter().map(|&(x, y)| (self.x(x), self.y(y))).collect();
                    self.stroke(&points, colour, 2.0, *dashed);
                    self.stroke(&[(legend, legend_y), (legend + 26.0, legend_y)], colour, 2.0, *dashed);
                }
                Layer::Points(points) => {
                    let colour = colour();
                    for &(x, y, error) in points {
                        let x = self.x(x);
                        self.stroke(&[(x, self.y(y - error)), (x, self.y(y + error))], colour, 2.0, false);
                        self.dot((x, self.y(y)), colour);
                    }
                    self.dot((legend + 20.0, legend_y), colour);
                }
                Layer::Horizontal(value) => {
                    let y = self.y(*value);
                    self.stroke(&[(LEFT, y), (RIGHT, y)], INK, 1.0, true);
                    self.text((RIGHT - 2.0, y - 6.0), "end", "", label, 40);
                }
                Layer::Vertical(value) => {
                    let x = self.x(*value);
                    let (anchor, gap) = if x > RIGHT - 140.0 { ("end", -5.0) } else { ("start", 5.0) };
                    // Each label has a line of its own, since rules may be close together.
                    rule_label_y += 17.0;
                    self.stroke(&[(x, rule_label_y - 12.0), (x, BOTTOM)], INK, 1.0, true);
                    self.text((x + gap, rule_label_y), anchor, "", label, 40);
                }
                Layer::Band(low, high) => {
                    let (left, right) = (self.x(*low), self.x(*high));
                    self.elements.push(format!(
                        "<rect x=\"{left:.1}\" y=\"{TOP}\" width=\"{:.1}\" height=\"{}\" fill-opacity=\"0.08\"/>",
                        (right - left).max(0.0),
                        BOTTOM - TOP
                    ));
                    self.text((left.min(RIGHT - 200.0) + 5.0, BOTTOM - 8.0), "start", "", label, 40);
                }
                Layer::Bars { edges, heights } => self.bars(edges, heights, colour()),
            }
            if matches!(layer, Layer::Line { .. } | Layer::Points(_)) {
                self.text((legend + 32.0, legend_y + 4.5), "start", "", label, 40);
                legend += 48.0 + CHARACTER * label.chars().count() as f64;
            }
        }
    }

    /// One outline for all the bars, so that very many stay a small file.
    fn bars(&mut self, edges: &[f64], heights: &[f64], colour: &str) {
        let Some((&first, rest)) = edges.split_first() else { return };
        let base = self.y(0.0);
        let (mut left, mut area) = (first, 0.0);
        let mut path = format!("M{:.1} {base:.1}", self.x(first));
        let mut borders = Vec::new();
        for (at, (&edge, &height)) in rest.iter().zip(heights).enumerate() {
            let (right, pixels) = (self.x(edge), self.x(edge) - self.x(left));
            area += if height.is_finite() { height * (edge - edges[at]) } else { 0.0 };
            // Bars narrower than a pixel are drawn as one of the same area.
            if pixels >= 1.0 || at + 1 == rest.len() {
                let top = self.y(std::mem::take(&mut area) / (edge - left));
                path += &format!("V{top:.1}H{right:.1}");
                borders.extend((pixels > 5.0).then_some([(right, base - 0.5), (right, top)]));
                left = edge;
            }
        }
        self.elements.push(format!("<path d=\"{path}V{base:.1}Z\" fill=\"{colour}\" fill-opacity=\"0.8\"/>"));
        borders.iter().for_each(|border| self.stroke(border, "white", 1.0, false));
    }
}
