//! Box plots of two benchmarks: time above memory, each project divided by its old mean.

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::visible;
use crate::analysis::statistics::{quantile, sorted};
use crate::analysis::time::benchmark::Measure;

const FONT: &str = "sans-serif";
const COLOURS: [RGBColor; 2] = [RGBColor(0x6f, 0xa9, 0xe6), RGBColor(0xee, 0x8f, 0x66)];
const INK: RGBColor = RGBColor(0x1b, 0x1f, 0x24);
const GRID: RGBColor = RGBColor(0xdf, 0xe3, 0xe8);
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
        for (index, title) in ["Time ÷ old mean", "Memory ÷ old mean"].into_iter().enumerate() {
            let top = TITLE_HEIGHT + index as i32 * (TITLE_HEIGHT + PANEL_HEIGHT);
            area.draw_text(title, &style(18, HPos::Left), (LEFT, top - 16))?;
            self.draw_panel(area, top, self.rows.iter().skip(index).step_by(2).collect())?;
        }
        let mut x = self.size.0 as i32 - RIGHT;
        for side in [1, 0] {
            x -= self.names[side].chars().count() as i32 * LETTER_WIDTH + 28;
            area.draw(&Rectangle::new([(x, 18), (x + 12, 30)], COLOURS[side].filled()))?;
            area.draw_text(&self.names[side], &style(15, HPos::Left), (x + 17, 24))?;
        }
        let bottom = 2 * (TITLE_HEIGHT + PANEL_HEIGHT);
        for (index, label) in self.labels.iter().enumerate() {
            let (style, gap) = match self.has_upright_labels {
                true => (style(15, HPos::Left).transform(FontTransform::Rotate90), 8),
                false => (style(15, HPos::Center), 16),
            };
            area.draw_text(label, &style, (self.middle(index), bottom + gap))?;
        }
        area.present()
    }

    fn middle(&self, project: usize) -> i32 {
        LEFT + self.slot * project as i32 + self.slot / 2
    }

    fn draw_panel<B: DrawingBackend>(
        &self,
        area: &DrawingArea<B, Shift>,
        top: i32,
        rows: Vec<&Measure>,
    ) -> Drawn<B> {
        let relative = |row: &&Measure| {
            let mean = row.samples[0].iter().sum::<f64>() / row.samples[0].len() as f64;
            row.samples.each_ref().map(|side| {
                sorted(
                    &side
                        .iter()
                        .map(|sample| sample / mean)
                        .filter(|ratio| ratio.is_finite())
                        .collect::<Vec<_>>(),
                )
            })
        };
        let boxes: Vec<[Vec<f64>; 2]> = rows.iter().map(relative).collect();
        let (low, high) = boxes
            .iter()
            .flatten()
            .flatten()
            .fold((0.99f64, 1.01f64), |(low, high), &ratio| (low.min(ratio), high.max(ratio)));
        let (low, high) = (low - (high - low) * 0.06, high + (high - low) * 0.06);
        let y = |ratio: f64| top + ((high - ratio) / (high - low) * f64::from(PANEL_HEIGHT)) as i32;
        let right = self.size.0 as i32 - RIGHT;
        let line = |from, to, colour: RGBColor| area.draw(&PathElement::new([from, to], colour));

        let magnitude = 10f64.powf(((high - low) / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * magnitude)
            .into_iter()
            .find(|step| (high - low) / step <= 7.0)
            .unwrap_or(10.0 * magnitude);
        for tick in
            ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|count| count as f64 * step)
        {
            line((LEFT, y(tick)), (right, y(tick)), GRID)?;
            let decimals = (-step.log10()).ceil().max(0.0) as usize;
            area.draw_text(&format!("{tick:.decimals$}"), &style(14, HPos::Right), (LEFT - 8, y(tick)))?;
        }
        line((LEFT, y(1.0)), (right, y(1.0)), RGBColor(0x9a, 0xa4, 0xb0))?;
        area.draw(&Rectangle::new([(LEFT, top), (right, top + PANEL_HEIGHT)], GRID))?;

        let half = (self.slot / 6).min(36);
        for (project, sides) in boxes.iter().enumerate() {
            for (side, ratios) in sides.iter().enumerate().filter(|(_, ratios)| !ratios.is_empty()) {
                let x = self.middle(project) + (2 * side as i32 - 1) * (half + half / 4 + 1);
                let [first, median, third] = [0.25, 0.5, 0.75].map(|share| quantile(ratios, share));
                let (usual, outliers): (Vec<f64>, Vec<f64>) = ratios.iter().partition(|&&ratio| {
                    (first - 1.5 * (third - first)..=third + 1.5 * (third - first)).contains(&ratio)
                });
                line((x, y(*usual.first().unwrap_or(&first))), (x, y(*usual.last().unwrap_or(&third))), INK)?;
                // Even samples that are all alike show their colour.
                area.draw(&Rectangle::new(
                    [(x - half, y(third) - 2), (x + half, y(first) + 2)],
                    COLOURS[side].filled(),
                ))?;
                line((x - half, y(median)), (x + half, y(median)), INK)?;
                outliers.into_iter().try_for_each(|ratio| {
                    area.draw(&Circle::new((x, y(ratio)), 2, COLOURS[side].filled()))
                })?;
            }
        }
        Ok(())
    }
}

fn style(size: u32, side: HPos) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK).pos(Pos::new(side, VPos::Center))
}
