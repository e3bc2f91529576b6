// Colors, text and charts for documents. Import no package: Typst would download it.

#let ink = rgb("#1D2939")
#let muted = rgb("#667085")
#let border = rgb("#D0D5DD")
#let surface = rgb("#F2F4F7")
#let accent = rgb("#175CD3")
#let danger = rgb("#D92D20")
#let success = rgb("#17B26A")

// Any other installed font is a fallback for the characters that these lack.
#let fonts = (
  "Segoe UI", "Noto Sans", "Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans",
  "Noto Sans Arabic", "Noto Sans Hebrew", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Noto Sans CJK SC",
)

#let right-to-left-class = "[\\p{Arabic}\\p{Hebrew}\\p{Syriac}\\p{Thaana}\\p{Nko}]"
#let right-to-left-letter = regex(right-to-left-class)
#let right-to-left-start = regex("^\\P{L}*" + right-to-left-class)
#let long-word = regex("[!-~À-ɏ\\p{Cyrillic}\\p{Greek}]{26,}")
#let word-part = regex(".{1,12}?[_:./-]|.{1,12}")

// Show a user's string in the direction of its first letter, with line breaks allowed inside long identifiers.
#let show-text(value) = {
  show long-word: word => {
    let parts = word.text.matches(word-part).map(part => part.text)
    // Boxes leave the text searchable, but right-to-left text would reverse their order.
    if value.contains(right-to-left-letter) { parts.join(sym.zws) } else { parts.map(box).join() }
  }
  set text(dir: if value.contains(right-to-left-start) { rtl } else { ltr })
  value
}

#let capitalize(word) = upper(word.first()) + word.slice(1)
#let format-count(count) = str(count).rev().clusters().chunks(3).map(array.join).join(",").rev()

#let show-label(body) = text(size: 7.5pt, weight: "bold", fill: muted, upper(body))

#let show-chip(body, color: ink, fill: surface) = box(
  fill: fill, radius: 3pt, inset: (x: 6pt, y: 4pt), text(size: 8.5pt, weight: "bold", fill: color, body),
)

#let show-section(title, body) = block(width: 100%, { show-label(title); v(5pt, weak: true); body })

#let show-panel(title, body) = block(width: 100%, {
  block(width: 100%, below: 8pt, inset: (bottom: 5pt), stroke: (bottom: 0.4pt + border), show-label(title))
  body
})

#let show-legend(..entries) = text(size: 8pt, fill: muted, entries.pos().map(((color, name)) => box[
  #box(width: 7pt, height: 7pt, radius: 1.5pt, fill: color) #name
]).join(h(10pt)))

#let show-table(columns, alignments, headings, rows) = table(
  columns: columns,
  align: alignments.map(alignment => alignment + horizon),
  inset: (x: 5pt, y: 4.5pt),
  stroke: (x, y) => (bottom: if y == 0 { 0.8pt + ink } else { 0.4pt + border }),
  table.header(..headings.map(show-label)),
  ..rows.flatten().map(cell => table.cell(breakable: false, cell)),
)

// `bars` are (name, count) pairs.
#let show-bars(bars) = {
  let maximum = calc.max(1, ..bars.map(bar => bar.last()))
  grid(
    columns: (5fr, 5fr, auto), align: (left + horizon, left + horizon, right + horizon), gutter: 6pt,
    ..bars.map(((name, count)) => (
      show-text(name),
      box(width: 100%, fill: surface, radius: 2pt, rect(width: 100% * count / maximum, height: 8pt, radius: 2pt, fill: accent)),
      format-count(count),
    )).flatten(),
  )
}

// `series` are (color, key) pairs. Each of `points` has a label and a count for each key.
#let show-columns(points, series, height) = {
  let maximum = calc.max(1, ..points.map(point => series.map(((_, key)) => point.at(key))).flatten())
  let is-dense = points.len() > 6
  let show-column(count, color, width) = stack(
    spacing: 3pt,
    box(width: width, align(center, box(width: 40pt, text(size: if is-dense { 5.5pt } else { 8pt }, format-count(count))))),
    rect(width: width, height: (height - 14pt) * count / maximum, fill: color, radius: (top: 1.5pt)),
  )
  layout(size => {
    let width = calc.min(28pt, size.width / points.len() / (series.len() + 0.8))
    grid(
      columns: (1fr,) * points.len(), rows: (height, auto), align: (x, y) => center + if y == 0 { bottom } else { top },
      ..points.map(point => grid(
        columns: series.len(), column-gutter: 1pt, align: bottom,
        ..series.map(((color, key)) => show-column(point.at(key), color, width)),
      )),
      grid.hline(stroke: 0.6pt + muted),
      ..points.map(point => pad(top: 5pt, text(size: 7.5pt, fill: muted, point.label))),
    )
  })
}

// Show the upper triangle of the symmetric matrix `counts`, shaded by count.
#let show-matrix(names, counts) = {
  let maximum = calc.max(1, ..counts.flatten())
  let is-dense = names.len() > 5
  let show-cell(row, column) = {
    let count = counts.at(row).at(column)
    if column < row { return [] }
    if count == 0 { return table.cell(fill: surface, text(fill: muted)[–]) }
    let share = calc.sqrt(count / maximum)
    table.cell(fill: danger.lighten(88% * (1 - share)), text(weight: "bold", fill: if share > 0.65 { white } else { ink }, format-count(count)))
  }
  set text(size: if is-dense { 7.5pt } else { 8pt })
  table(
    columns: (auto,) + (1fr,) * names.len(),
    align: (x, y) => if x == 0 { left + horizon } else if y == 0 { center + bottom } else { center + horizon },
    stroke: 1.5pt + white, inset: (x: 3pt, y: if is-dense { 5pt } else { 7pt }),
    [], ..names.map(name => if is-dense { rotate(-90deg, reflow: true, box(width: 80pt, align(left, show-text(name)))) } else { show-text(name) }),
    ..names.enumerate().map(((row, name)) => (box(width: 85pt, show-text(name)), ..range(names.len()).map(column => show-cell(row, column)))).flatten(),
  )
}
