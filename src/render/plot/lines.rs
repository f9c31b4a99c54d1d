//! A trend: one panel for each metric, with the recordings along the bottom.

use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{
    BASELINE, COLOURS, Drawn, GRID, LEFT, Plot, RIGHT, TITLE_HEIGHT, label, style, width_of,
};
use crate::query::metric::Metric;
use crate::query::trend::Trend;
use crate::render::units;

const WIDTH: i32 = 720;
const PANEL_HEIGHT: i32 = 120;
/// What an upright label takes.
const LINE_HEIGHT: i32 = 18;

pub struct Lines<'a> {
    trend: &'a Trend,
    /// Those that some recording has.
    metrics: Vec<Metric>,
    labels: Vec<String>,
    has_upright_labels: bool,
}

impl<'a> Lines<'a> {
    pub fn new(trend: &'a Trend) -> Self {
        let paths = || trend.points.iter().map(|point| Path::new(&point.recording));
        let first = paths().next().and_then(Path::parent).unwrap_or(Path::new(""));
        let shared = first.ancestors().find(|directory| paths().all(|path| path.starts_with(directory)));
        let short = |path: &'a Path| shared.and_then(|shared| path.strip_prefix(shared).ok()).unwrap_or(path);
        let labels: Vec<String> = paths().map(|path| label(&short(path).to_string_lossy())).collect();
        Self {
            trend,
            metrics: Metric::OF_A_TREND.into_iter().filter(|&metric| trend.has(metric)).collect(),
            has_upright_labels: (width_of(&labels) + 8) * labels.len() as i32 > WIDTH,
            labels,
        }
    }

    /// A recording's place on the x axis, which is in pixels.
    fn middle(&self, index: usize) -> i32 {
        (WIDTH as usize * (2 * index + 1) / (2 * self.labels.len())) as i32
    }

    fn panels_height(&self) -> i32 {
        self.metrics.len() as i32 * (TITLE_HEIGHT + PANEL_HEIGHT)
    }

    fn draw_panel<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, metric: Metric) -> Drawn<B> {
        let points = &self.trend.points;
        let largest = points.iter().filter_map(|point| point.figure(metric)).max().unwrap_or(0).max(1) as f64;
        let (title, divisor) = axis(metric, largest);
        let place = |index: usize| Some((self.middle(index), points[index].figure(metric)? as f64 / divisor));
        area.draw_text(&title, &style(18, HPos::Left), (LEFT, TITLE_HEIGHT - 16))?;
        // From 0, so that noise looks as small as it is.
        let mut chart = ChartBuilder::on(area)
            .margin_top(TITLE_HEIGHT)
            .margin_right(RIGHT)
            .y_label_area_size(LEFT)
            .build_cartesian_2d((0..WIDTH).with_key_points(Vec::new()), 0.0..largest / divisor * 1.1)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(BASELINE)
            .label_style(style(15, HPos::Center))
            .y_label_formatter(&|figure| format!("{}", (figure * 100.0).round() / 100.0))
            .y_labels(5)
            .draw()?;

        let (whole, partial): (Vec<usize>, Vec<usize>) =
            (0..points.len()).partition(|&index| points[index].partial.is_none());
        let line: Vec<(i32, f64)> = whole.into_iter().filter_map(place).collect();
        let jumps = self.trend.jumps.iter().filter(|(jump, _)| jump.metric == metric);
        chart.draw_series([PathElement::new(line.clone(), COLOURS[0].stroke_width(2))])?;
        chart.draw_series(line.into_iter().map(|at| Circle::new(at, 3, COLOURS[0].filled())))?;
        chart.draw_series(partial.into_iter().filter_map(place).map(|at| Circle::new(at, 4, BASELINE)))?;
        chart.draw_series(
            jumps.filter_map(|(jump, _)| place(jump.at)).map(|at| Circle::new(at, 6, COLOURS[1].filled())),
        )?;
        Ok(())
    }
}

impl Plot for Lines<'_> {
    fn size(&self) -> (u32, u32) {
        let labels = if self.has_upright_labels { width_of(&self.labels) + 24 } else { 36 };
        ((LEFT + WIDTH + RIGHT) as u32, (self.panels_height() + labels) as u32)
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        let (panels, below) = area.split_vertically(self.panels_height());
        for (panel, &metric) in panels.split_evenly((self.metrics.len(), 1)).iter().zip(&self.metrics) {
            self.draw_panel(panel, metric)?;
        }
        let legend = [("step", COLOURS[1].filled()), ("partial", BASELINE.into())];
        for ((name, mark), x) in legend.into_iter().zip([LEFT + WIDTH - 130, LEFT + WIDTH - 60]) {
            area.draw(&Circle::new((x, 24), 5, mark))?;
            area.draw_text(name, &style(15, HPos::Left), (x + 10, 24))?;
        }
        let upright = style(15, HPos::Left).transform(FontTransform::Rotate90);
        let (style, y) = if self.has_upright_labels { (upright, 10) } else { (style(15, HPos::Center), 18) };
        // A long history has room for only some of its names.
        let every = self.labels.len().div_ceil((WIDTH / LINE_HEIGHT) as usize);
        for (index, label) in self.labels.iter().enumerate().step_by(every) {
            below.draw_text(label, &style, (LEFT + self.middle(index), y))?;
        }
        Ok(())
    }
}

/// A panel's title, and the size of the unit that it names.
fn axis(metric: Metric, largest: f64) -> (String, f64) {
    let (name, (step, names)) = match metric {
        Metric::Time => ("Processor time", units::OF_TIME),
        Metric::Memory => ("Peak memory", units::OF_BYTES),
        Metric::Bytes => ("Bytes", units::OF_BYTES),
        Metric::SourceBytes => ("Source bytes", units::OF_BYTES),
        _ => ("Instructions", (1000.0, ["", "thousands", "millions", "billions"])),
    };
    let power = (largest.log(step) as usize).min(names.len() - 1);
    let title = if names[power].is_empty() { name.to_owned() } else { format!("{name} ({})", names[power]) };
    (title, step.powi(power as i32))
}
