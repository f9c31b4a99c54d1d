//! Box plots of benchmarks: a panel for each measure, a slot for each project, and a box for each configuration.

use std::collections::BTreeSet;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{
    BASELINE, Drawn, GRID, INK, LEFT, LETTER_WIDTH, Plot, RIGHT, TITLE_HEIGHT, label, style, width_of,
};
use crate::query::benchmark::files::ratio;
use crate::query::benchmark::{CPU_TIME, Comparison, Measure};
use crate::query::statistics::BoxPlot;

/// The baseline's comes first. None is the colour of growth, and neighbours differ in grey print too.
const COLOURS: [RGBColor; 6] = [
    BASELINE,
    RGBColor(0x7a, 0x52, 0xc7),
    RGBColor(0x8f, 0xd6, 0xc8),
    RGBColor(0x2a, 0x6f, 0xb5),
    RGBColor(0xe6, 0xcf, 0x6b),
    RGBColor(0x4d, 0x8a, 0x3c),
];

const PANEL_HEIGHT: i32 = 180;
const LEGEND_ROW: i32 = 22;

struct Panel {
    title: String,
    /// By project, then by configuration.
    boxes: Vec<Vec<Option<BoxPlot>>>,
}

pub struct Boxes {
    panels: Vec<Panel>,
    /// Each configuration's name, with its place.
    legend: Vec<(String, (i32, i32))>,
    legend_height: i32,
    labels: Vec<String>,
    /// The width for one project.
    slot: i32,
    has_upright_labels: bool,
    size: (u32, u32),
}

fn panels(comparison: &Comparison, projects: &[&str]) -> Vec<Panel> {
    let (names, baseline) = (&comparison.names, label(&comparison.names[0]));
    let panel = |title: String, ratios: &dyn Fn(&str, usize) -> Vec<f64>| {
        let of_project =
            |project| (0..names.len()).map(|config| BoxPlot::of(&ratios(project, config))).collect();
        Panel { title, boxes: projects.iter().copied().map(of_project).collect() }
    };
    let of_builds = |what: &str, rows: &[Measure], measure: &str| {
        panel(format!("{what} of each build ÷ median of {baseline}"), &|project, config| {
            let mut rows = rows.iter().filter(|row| row.project == project && row.measure == measure);
            let Some(row) = rows.find(|row| config == 0 || row.config == names[config]) else {
                return Vec::new();
            };
            let samples = if config == 0 { &row.samples.old } else { &row.samples.new };
            samples.iter().map(|sample| sample / row.medians.old).filter(|ratio| ratio.is_finite()).collect()
        })
    };
    let instructions = panel(format!("IR instructions of each file ÷ {baseline}"), &|project, config| {
        let files =
            comparison.files.iter().filter(|row| row.project == project && row.config == names[config]);
        files.filter_map(|row| ratio(row.instructions)).collect()
    });
    let time = match comparison.headline().any(|row| row.measure == "time") {
        true => of_builds("Time", &comparison.rows, "time"),
        false => of_builds("Processor time", &comparison.cpu_times, CPU_TIME),
    };
    let instructions = Some(instructions).filter(|it| it.boxes.iter().flatten().any(Option::is_some));
    instructions.into_iter().chain([time, of_builds("Memory", &comparison.rows, "memory")]).collect()
}

impl Boxes {
    pub fn new(comparison: &Comparison) -> Self {
        let projects = Vec::from_iter(BTreeSet::from_iter(comparison.rows.iter().map(|row| &*row.project)));
        let labels = Vec::from_iter(projects.iter().copied().map(label));
        let slot = (560 / labels.len() as i32).max(19 * comparison.names.len() as i32);
        let (longest, width) = (width_of(&labels), LEFT + slot * labels.len() as i32 + RIGHT);
        let (mut legend, mut x, mut y) = (Vec::new(), LEFT, LEGEND_ROW);
        for name in comparison.names.iter().map(|name| label(name)) {
            let room = name.chars().count() as i32 * LETTER_WIDTH + 36;
            if x + room > width {
                (x, y) = (LEFT, y + LEGEND_ROW);
            }
            legend.push((name, (x, y)));
            x += room;
        }
        let (panels, has_upright_labels, legend_height) =
            (panels(comparison, &projects), longest > slot, y + 8);
        let below = if has_upright_labels { longest + 16 } else { 36 };
        let height = legend_height + panels.len() as i32 * (TITLE_HEIGHT + PANEL_HEIGHT) + below;
        Self {
            panels,
            legend,
            legend_height,
            labels,
            slot,
            has_upright_labels,
            size: (width as u32, height as u32),
        }
    }

    /// The x axis is in pixels, so that boxes keep their width.
    fn middle(&self, project: usize) -> i32 {
        self.slot * project as i32 + self.slot / 2
    }

    /// The projects' names go into whatever room `area` has below the panel.
    fn draw_panel<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        Panel { title, boxes }: &Panel,
    ) -> Drawn<B> {
        let extremes = boxes.iter().flatten().flatten().flat_map(BoxPlot::extremes);
        let (low, high) =
            extremes.fold((0.99f64, 1.01f64), |(low, high), ratio| (low.min(ratio), high.max(ratio)));
        // plotters never finds ticks for a range whose length overflows.
        let high = high.min(f64::MAX / 1e3);
        let (padding, width) = ((high - low) * 0.06, self.slot * boxes.len() as i32);
        let middles = (0..boxes.len()).map(|project| self.middle(project)).collect();

        area.draw_text(title, &style(16, HPos::Left), (LEFT, TITLE_HEIGHT - 16))?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(TITLE_HEIGHT)
            .margin_right(RIGHT)
            .y_label_area_size(LEFT)
            .x_label_area_size(area.dim_in_pixel().1 as i32 - TITLE_HEIGHT - PANEL_HEIGHT)
            .build_cartesian_2d((0..width).with_key_points(middles), low - padding..high + padding)?;
        let name = |x: &i32| match self.has_upright_labels {
            true => String::new(),
            false => self.labels[(x / self.slot) as usize].clone(),
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(BASELINE)
            .label_style(style(15, HPos::Center))
            .x_label_formatter(&name)
            .y_labels(6)
            .draw()?;
        chart.draw_series([PathElement::new([(0, 1.0), (width, 1.0)], BASELINE)])?;

        let configs = self.legend.len() as i32;
        let half = (self.slot / (3 * configs)).min(36);
        for (project, sides) in boxes.iter().enumerate() {
            for (side, plot) in sides.iter().enumerate() {
                let Some(BoxPlot { quartiles: [first, median, third], whiskers, outliers }) = plot else {
                    continue;
                };
                let x = self.middle(project) + (2 * side as i32 + 1 - configs) * (half + half / 4 + 1);
                // Even samples that are all alike show their colour.
                let least = 2.0 * (high - low) / f64::from(PANEL_HEIGHT);
                let colour = COLOURS[side % COLOURS.len()].filled();
                chart.draw_series([PathElement::new(whiskers.map(|ratio| (x, ratio)), INK)])?;
                chart.draw_series([Rectangle::new(
                    [(x - half, third + least), (x + half, first - least)],
                    colour,
                )])?;
                chart.draw_series([PathElement::new([(x - half, *median), (x + half, *median)], INK)])?;
                chart.draw_series(outliers.iter().map(|&ratio| Circle::new((x, ratio), 2, colour)))?;
            }
        }
        Ok(())
    }
}

impl Plot for Boxes {
    fn size(&self) -> (u32, u32) {
        self.size
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        for ((name, (x, y)), colour) in self.legend.iter().zip(COLOURS.iter().cycle()) {
            area.draw(&Rectangle::new([(*x, y - 6), (x + 12, y + 6)], colour.filled()))?;
            area.draw_text(name, &style(15, HPos::Left), (x + 17, *y))?;
        }
        let tops =
            (0..self.panels.len() as i32).map(|it| self.legend_height + it * (TITLE_HEIGHT + PANEL_HEIGHT));
        let areas = area.split_by_breakpoints::<i32, _, _, _>([], Vec::from_iter(tops));
        for (area, panel) in areas[1..].iter().zip(&self.panels) {
            self.draw_panel(area, panel)?;
        }
        // plotters centres an axis's labels on their ticks, which would put upright ones over the boxes.
        for (project, label) in self.labels.iter().enumerate().filter(|_| self.has_upright_labels) {
            let upright = style(15, HPos::Left).transform(FontTransform::Rotate90);
            areas[self.panels.len()].draw_text(
                label,
                &upright,
                (LEFT + self.middle(project), TITLE_HEIGHT + PANEL_HEIGHT + 10),
            )?;
        }
        Ok(())
    }
}
