//! Box plots of two benchmarks: time above memory, each project divided by its old mean.

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::visible;
use crate::analysis::statistics::BoxPlot;
use crate::analysis::time::benchmark::Measure;

const FONT: &str = "sans-serif";
const COLOURS: [RGBColor; 2] = [RGBColor(0x6f, 0xa9, 0xe6), RGBColor(0xee, 0x8f, 0x66)];
const INK: RGBColor = RGBColor(0x1b, 0x1f, 0x24);
const GRID: RGBColor = RGBColor(0xdf, 0xe3, 0xe8);
const BASELINE: RGBColor = RGBColor(0x9a, 0xa4, 0xb0);
const LEFT: i32 = 70;
const RIGHT: i32 = 20;
const PANEL_HEIGHT: i32 = 230;
const TITLE_HEIGHT: i32 = 40;
const LONGEST_LABEL: usize = 24;
const LETTER_WIDTH: i32 = 8;

type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

pub struct Plot<'a> {
    rows: &'a [Measure],
    names: [String; 2],
    labels: Vec<String>,
    /// The width for one project.
    slot: i32,
    has_upright_labels: bool,
    size: (u32, u32),
}

fn label(text: &str) -> String {
    super::text::cut(&visible(text), LONGEST_LABEL)
}

impl<'a> Plot<'a> {
    /// `rows` has time, then memory, for each project.
    pub fn new(rows: &'a [Measure], names: [&str; 2]) -> Result<Self> {
        // The font is built in, so a machine with none still gets labels.
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| anyhow!("the font is damaged"))?;
        let labels: Vec<String> = rows.iter().step_by(2).map(|row| label(&row.project)).collect();
        let slot = (560 / labels.len() as i32).max(38);
        let longest =
            labels.iter().map(|label| label.chars().count() as i32).max().unwrap_or(0) * LETTER_WIDTH;
        let has_upright_labels = longest > slot;
        let height = 2 * (TITLE_HEIGHT + PANEL_HEIGHT) + if has_upright_labels { longest + 16 } else { 36 };
        let size = ((LEFT + slot * labels.len() as i32 + RIGHT) as u32, height as u32);
        Ok(Self { rows, names: names.map(label), labels, slot, has_upright_labels, size })
    }

    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&SVGBackend::with_string(&mut svg, self.size).into_drawing_area())?;
        Ok(svg)
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        let (mut pixels, mut file) = (vec![0; self.size.0 as usize * self.size.1 as usize * 3], Vec::new());
        self.draw(&BitMapBackend::with_buffer(&mut pixels, self.size).into_drawing_area())?;
        let mut encoder = png::Encoder::new(&mut file, self.size.0, self.size.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(file)
    }

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        area.fill(&WHITE)?;
        let (time, memory) = area.split_vertically(TITLE_HEIGHT + PANEL_HEIGHT);
        self.draw_panel(&time, "Time ÷ old mean", self.rows.iter().step_by(2))?;
        self.draw_panel(&memory, "Memory ÷ old mean", self.rows.iter().skip(1).step_by(2))?;
        let mut x = self.size.0 as i32 - RIGHT;
        for side in [1, 0] {
            x -= self.names[side].chars().count() as i32 * LETTER_WIDTH + 28;
            area.draw(&Rectangle::new([(x, 18), (x + 12, 30)], COLOURS[side].filled()))?;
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
        area.present()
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
        let boxes: Vec<[Option<BoxPlot>; 2]> = rows.map(Measure::relative_boxes).collect();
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
                let colour = COLOURS[side].filled();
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

fn style(size: u32, side: HPos) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK).pos(Pos::new(side, VPos::Center))
}
