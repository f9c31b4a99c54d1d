//! Box plots of two benchmarks: time above memory, each project divided by its old mean.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{
    BASELINE, Drawn, GRID, INK, LEFT, LETTER_WIDTH, Plot, RIGHT, TITLE_HEIGHT, label, style, width_of,
};
use crate::query::benchmark::Measure;
use crate::query::statistics::BoxPlot;

/// Neither is the colour of growth.
const SIDE_COLOURS: [RGBColor; 2] = [BASELINE, RGBColor(0x9b, 0x7b, 0xd8)];

const PANEL_HEIGHT: i32 = 230;

pub struct Boxes<'a> {
    rows: &'a [Measure],
    names: [String; 2],
    labels: Vec<String>,
    /// The width for one project.
    slot: i32,
    has_upright_labels: bool,
    size: (u32, u32),
}

impl<'a> Boxes<'a> {
    /// `rows` has time, then memory, for each project.
    pub fn new(rows: &'a [Measure], names: [&str; 2]) -> Self {
        let labels: Vec<String> = rows.iter().step_by(2).map(|row| label(&row.project)).collect();
        let slot = (560 / labels.len() as i32).max(38);
        let longest = width_of(&labels);
        let has_upright_labels = longest > slot;
        let height = 2 * (TITLE_HEIGHT + PANEL_HEIGHT) + if has_upright_labels { longest + 16 } else { 36 };
        let size = ((LEFT + slot * labels.len() as i32 + RIGHT) as u32, height as u32);
        Self { rows, names: names.map(label), labels, slot, has_upright_labels, size }
    }

    /// The x axis is in pixels, so that boxes keep their width.
    fn middle(&self, project: usize) -> i32 {
        self.slot * project as i32 + self.slot / 2
    }

    /// The projects' names go into whatever room `area` has below the panel.
    fn draw_panel<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        title: &str,
        rows: impl Iterator<Item = &'a Measure>,
    ) -> Drawn<B> {
        let boxes: Vec<[Option<BoxPlot>; 2]> =
            rows.map(Measure::relative_boxes).map(|it| [it.old, it.new]).collect();
        let extremes = boxes.iter().flatten().flatten().flat_map(BoxPlot::extremes);
        let (low, high) =
            extremes.fold((0.99f64, 1.01f64), |(low, high), ratio| (low.min(ratio), high.max(ratio)));
        // plotters never finds ticks for a range whose length overflows.
        let high = high.min(f64::MAX / 1e3);
        let (padding, width) = ((high - low) * 0.06, self.slot * boxes.len() as i32);
        let middles = (0..boxes.len()).map(|project| self.middle(project)).collect();

        area.draw_text(title, &style(18, HPos::Left), (LEFT, TITLE_HEIGHT - 16))?;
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
            .y_labels(8)
            .draw()?;
        chart.draw_series([PathElement::new([(0, 1.0), (width, 1.0)], BASELINE)])?;

        let half = (self.slot / 6).min(36);
        for (project, sides) in boxes.iter().enumerate() {
            for (side, plot) in sides.iter().enumerate() {
                let Some(BoxPlot { quartiles: [first, median, third], whiskers, outliers }) = plot else {
                    continue;
                };
                let x = self.middle(project) + (2 * side as i32 - 1) * (half + half / 4 + 1);
                // Even samples that are all alike show their colour.
                let least = 2.0 * (high - low) / f64::from(PANEL_HEIGHT);
                let colour = SIDE_COLOURS[side].filled();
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

impl Plot for Boxes<'_> {
    fn size(&self) -> (u32, u32) {
        self.size
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        let (time, memory) = area.split_vertically(TITLE_HEIGHT + PANEL_HEIGHT);
        self.draw_panel(&time, "Time ÷ old mean", self.rows.iter().step_by(2))?;
        self.draw_panel(&memory, "Memory ÷ old mean", self.rows.iter().skip(1).step_by(2))?;
        let mut x = self.size.0 as i32 - RIGHT;
        for side in [1, 0] {
            x -= self.names[side].chars().count() as i32 * LETTER_WIDTH + 28;
            area.draw(&Rectangle::new([(x, 18), (x + 12, 30)], SIDE_COLOURS[side].filled()))?;
            area.draw_text(&self.names[side], &style(15, HPos::Left), (x + 17, 24))?;
        }
        // plotters centres an axis's labels on their ticks, which would put upright ones over the boxes.
        for (project, label) in self.labels.iter().enumerate().filter(|_| self.has_upright_labels) {
            let upright = style(15, HPos::Left).transform(FontTransform::Rotate90);
            memory.draw_text(
                label,
                &upright,
                (LEFT + self.middle(project), TITLE_HEIGHT + PANEL_HEIGHT + 10),
            )?;
        }
        Ok(())
    }
}
