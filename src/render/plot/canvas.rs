//! What all plots share: the font, the colours, and the two kinds of file.

use anyhow::{Result, anyhow};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::render::{shorten, visible};

const FONT: &str = "sans-serif";
pub(super) const COLOURS: [RGBColor; 2] = [RGBColor(0x6f, 0xa9, 0xe6), RGBColor(0xee, 0x8f, 0x66)];
pub(super) const INK: RGBColor = RGBColor(0x1b, 0x1f, 0x24);
pub(super) const GRID: RGBColor = RGBColor(0xdf, 0xe3, 0xe8);
pub(super) const BASELINE: RGBColor = RGBColor(0x9a, 0xa4, 0xb0);
pub(super) const LEFT: i32 = 70;
pub(super) const RIGHT: i32 = 20;
pub(super) const TITLE_HEIGHT: i32 = 40;
pub(super) const LETTER_WIDTH: i32 = 8;
const LONGEST_LABEL: usize = 24;

pub type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

pub trait Plot {
    /// In pixels.
    fn size(&self) -> (u32, u32);

    fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>) -> Drawn<B>;

    fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        paint(self, SVGBackend::with_string(&mut svg, self.size()))?;
        Ok(svg.replace("</svg>", &format!("<style>{}</style></svg>", dark_style())))
    }

    fn png(&self) -> Result<Vec<u8>> {
        let (width, height) = self.size();
        let (mut pixels, mut file) = (vec![0; width as usize * height as usize * 3], Vec::new());
        paint(self, BitMapBackend::with_buffer(&mut pixels, (width, height)))?;
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(file)
    }
}

fn paint<B: DrawingBackend<ErrorType: 'static>>(plot: &(impl Plot + ?Sized), backend: B) -> Result<()> {
    // The font is built in, so a machine with none still gets labels.
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| anyhow!("the font is damaged"))?;
    let area = backend.into_drawing_area();
    area.fill(&WHITE)?;
    plot.draw(&area)?;
    Ok(area.present()?)
}

/// For a reader, or a page around the plot, that prefers dark colours.
fn dark_style() -> String {
    let rules = [(WHITE, "#15181d"), (INK, "#e4e7eb"), (GRID, "#2e343c")].map(|(RGBColor(r, g, b), dark)| {
        let light = format!("#{r:02X}{g:02X}{b:02X}");
        format!("[fill='{light}']{{fill:{dark}}}[stroke='{light}']{{stroke:{dark}}}")
    });
    format!("@media (prefers-color-scheme:dark){{{}}}", rules.concat())
}

pub(super) fn label(name: &str) -> String {
    shorten::cut(&visible(name), LONGEST_LABEL)
}

/// Of the longest label, in pixels.
pub(super) fn width_of(labels: &[String]) -> i32 {
    labels.iter().map(|label| label.chars().count() as i32).max().unwrap_or(0) * LETTER_WIDTH
}

pub(super) fn style(size: u32, side: HPos) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK).pos(Pos::new(side, VPos::Center))
}
