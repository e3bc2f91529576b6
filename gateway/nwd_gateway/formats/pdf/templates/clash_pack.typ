// The meeting pack. features/clash_reports/pdf_report.py supplies the values.

#import "parts.typ": *
#let pack = json("values.json")
#let summary = pack.summary
#let margin = (x: 14mm, top: 13mm, bottom: 16mm)

#let get-logo-ratio() = {
  let size = measure(image("logo.png"))
  size.width / size.height
}

#set document(title: pack.title, author: "nwd-mcp")
#set text(font: fonts, size: 9.5pt, fill: ink)
#set page(
  paper: "a4", flipped: true, margin: margin,
  footer: context {
    set text(size: 7.5pt, fill: muted)
    grid(
      columns: (auto, 1fr, auto), align: left + horizon, column-gutter: (if pack.has_logo { 8pt } else { 0pt }, 8pt),
      if pack.has_logo { image("logo.png", width: calc.min(30mm, 5mm * get-logo-ratio())) } else [],
      show-text(pack.short_title),
      [#pack.date #h(10pt) #counter(page).display("1 / 1", both: true)],
    )
  },
)
#show heading: set text(size: 16pt)
#show heading: set block(below: 12pt)

#let show-status(status) = {
  let colors = pack.status_colors.at(status)
  show-chip(capitalize(status), color: rgb(colors.text), fill: rgb(colors.background))
}
#let show-value(value, placeholder) = if value == "" { text(fill: muted, placeholder) } else { show-text(value) }
#let show-due(issue, placeholder) = if issue.is_overdue {
  text(fill: danger, weight: "bold")[#issue.due (overdue)]
} else { show-value(issue.due, placeholder) }
#let get-label(index) = label("issue-" + str(index))
#let show-page-number(index) = context link(get-label(index), text(fill: accent, str(locate(get-label(index)).page())))
#let show-tile(count, name, color: ink) = block(width: 100%, fill: surface, radius: 4pt, inset: 10pt, stack(
  spacing: 8pt, text(size: 20pt, weight: "bold", fill: color, format-count(count)), text(fill: muted, name),
))

// Summary

#grid(
  columns: (1fr, auto), column-gutter: 20pt, align: left + horizon,
  stack(
    spacing: 10pt,
    show-label[Coordination meeting pack · #pack.date],
    { show heading: set text(size: if pack.title.clusters().len() > 50 { 16pt } else { 25pt }); heading(show-text(pack.title)) },
    text(fill: muted, show-text(pack.subtitle)),
  ),
  if pack.has_logo { box(width: 55mm, height: 20mm, align(right + horizon, image("logo.png", fit: "contain"))) },
)
#line(length: 100%, stroke: 1.2pt + ink)
#for warning in pack.warnings { block(width: 100%, fill: rgb("#FEF0C7"), radius: 4pt, inset: 7pt, show-text(warning)) }

#grid(
  columns: (1fr,) * 4, gutter: 10pt,
  show-tile(summary.open_issue_count)[Open issues, of #format-count(summary.issue_count)],
  show-tile(summary.open_clash_count)[Open clashes, of #format-count(summary.clash_count)],
  show-tile(summary.overdue_issue_count, color: if summary.overdue_issue_count > 0 { danger } else { ink })[Overdue issues],
  show-tile(summary.unassigned_issue_count)[Open issues without an owner],
)
#show-section[Clashes by status][
  #let statuses = summary.status_counts.pairs().filter(((_, count)) => count > 0)
  #block(radius: 3pt, clip: true, below: 7pt, grid(
    columns: statuses.map(((_, count)) => count * 1fr), rows: 13pt,
    ..statuses.map(((status, _)) => grid.cell(fill: rgb(pack.status_colors.at(status).bar))[]),
  ))
  #show-legend(..statuses.map(((status, count)) => (rgb(pack.status_colors.at(status).bar), [#format-count(count) #status])))
]
#v(4pt)
#grid(
  columns: (1fr,) * 3, gutter: 26pt,
  ..pack.breakdowns.pairs().map(((name, bars)) => show-panel[Open clashes by #name][
    #set text(size: 8.5pt)
    #if bars == () { text(fill: muted)[None] } else { show-bars(bars) }
  ]),
)

// Trend and matrix: on the first page if they fit

#v(8pt)
#block(breakable: false, grid(
  columns: (1fr, 1fr), gutter: 26pt,
  show-panel[Trend over runs][
    #if pack.trend == () { text(fill: muted)[No run of these tests is recorded.] } else {
      block(below: 6pt, show-legend((accent, [Open after the run]), (danger, [New or reopened]), (success, [Closed])))
      show-columns(pack.trend, ((accent, "open"), (danger, "new"), (success, "closed")), 38mm)
      if pack.trend_note != "" { block(above: 6pt, text(size: 7.5pt, fill: muted, pack.trend_note)) }
    }
  ],
  show-panel[Open clashes, trade by trade][
    #if pack.matrix.trades == () { text(fill: muted)[No clash is open.] } else {
      show-matrix(pack.matrix.trades, pack.matrix.counts)
    }
  ],
))

// Issue list

#pagebreak()
= #pack.issues_heading
#{
  set text(size: 8.5pt)
  show-table(
    (auto, 4.4fr, auto, 1fr, auto, auto, 1.4fr, auto, auto),
    (left, left, left, left, right, left, left, left, right),
    ("No.", "Issue", "Kind", "Level", "Clashes", "Status", "Owner", "Due", "Page"),
    pack.issues.enumerate().map(((index, issue)) => (
      strong(issue.label), link(get-label(index), show-text(issue.name)), issue.kinds.at(0, default: "–"), show-value(issue.level, [–]),
      format-count(issue.clash_count), text(fill: rgb(pack.status_colors.at(issue.status).text), issue.status),
      show-value(issue.owner, [–]), show-due(issue, [–]), show-page-number(index),
    )),
  )
}

// Key plans

#let show-pin-list(indexes, column-count, format-name) = grid(
  columns: (1fr,) * column-count, column-gutter: 12pt,
  ..indexes.chunks(calc.ceil(indexes.len() / column-count)).map(chunk => show-table(
    (auto, 1fr, auto), (left, left, right), ("No.", "Issue", "Page"),
    chunk.map(index => {
      let issue = pack.issues.at(index)
      (strong(issue.label), link(get-label(index), format-name(issue)), show-page-number(index))
    }),
  )),
)

#for plan in pack.key_plans {
  pagebreak()
  heading[Key plan: #show-text(plan.level)]
  set text(size: 7.5pt)
  layout(page-size => {
    let (width, height) = (page-size.width, page-size.height - 14mm)
    let full-height = measure(image(plan.image, width: width)).height
    let is-wide = full-height < 0.72 * height
    let list-size = if is-wide { (width, height - full-height - 4mm) } else { (66mm, height) }
    let list-pins = show-pin-list.with(plan.issue_indexes, if is-wide { 3 } else { 1 })
    // Use the most detailed list that fits on the page.
    let pin-list = (
      list-pins(issue => show-text(issue.name)),
      list-pins(issue => show-text(issue.location)),
      list-pins(issue => issue.kinds.at(0, default: "–")),
      text(fill: muted)[The issue list gives the page of each pin.],
    ).find(candidate => measure(candidate, width: list-size.first()).height < list-size.last())
    if is-wide { stack(spacing: 4mm, image(plan.image, width: width), pin-list) } else {
      grid(columns: (1fr, 66mm), column-gutter: 10pt, image(plan.image, width: calc.min(width - 70mm, width * (height / full-height))), pin-list)
    }
  })
}

// Issues

#let show-image(name) = box(stroke: 0.4pt + border, radius: 3pt, clip: true, image(name, width: 100%))
#let show-side(side, color) = grid(
  columns: (auto, 1fr), column-gutter: 5pt, align: left,
  box(width: 7pt, height: 7pt, radius: 1.5pt, fill: rgb(color)),
  text(size: 8pt, { strong(show-text(side.trade)); for name in side.elements { linebreak(); show-text(name) } }),
)

#let show-sides(issue) = grid(
  columns: (1fr, 1fr), gutter: 10pt, ..issue.sides.zip(pack.side_colors).map(pair => show-side(..pair)),
)
#let show-facts(issue, column-count: 2) = block(width: 100%, fill: surface, radius: 4pt, inset: 9pt, grid(
  columns: (1fr,) * column-count, gutter: 11pt, align: left,
  show-section([Owner], strong(show-value(issue.owner, [Unassigned]))),
  show-section([Due], strong(show-due(issue, [No date]))),
  show-section([Location], show-value(issue.location, [–])),
  show-section([Level], show-value(issue.level, [–])),
))
#let show-advice(issue) = {
  show-section([Cause], show-value(issue.cause, [No model change between recorded runs explains it.]))
  show-section([Suggested fix], show-value(issue.fix, [None.]))
}
#let show-comments(issue, count) = show-section([Comments], {
  set block(spacing: 8pt)
  if issue.comment_count == 0 { text(fill: muted)[None.] }
  if issue.comment_count > count {
    block(text(size: 8pt, fill: muted)[Earlier comments not shown: #(issue.comment_count - count)])
  }
  for comment in issue.comments.slice(issue.comments.len() - count) {
    block(width: 100%, stroke: (left: 1.5pt + border), inset: (left: 7pt, y: 1pt), {
      block(below: 5pt, text(size: 7.5pt, fill: muted)[#comment.date #h(4pt) #show-text(comment.author)])
      block(width: 100%, above: 5pt, text(size: 9pt, show-text(comment.text)))
    })
  }
})
#let show-issue-header(index, issue) = {
  [#heading(level: 2)[#text(fill: accent, issue.label) #show-text(issue.name)] #get-label(index)]
  block(below: 10pt, (
    show-status(issue.status),
    ..issue.kinds.map(kind => show-chip(capitalize(kind))),
    ..if issue.priority > 0 { (show-chip[Priority #issue.priority],) },
    show-chip(issue.extent),
    text(size: 7.5pt, fill: muted, issue.references.map(show-text).join[ · ]),
  ).join(h(4pt)))
}
#let show-issue-body(issue, comment-count) = {
  set block(spacing: 12pt)
  let comments = show-comments(issue, comment-count)
  if issue.plan_image == none {
    let placeholder = block(width: 100%, height: 40mm, fill: surface, radius: 3pt, {
      align(center + horizon, text(fill: muted)[No image])
    })
    grid(
      columns: (166mm, 1fr), column-gutter: 20pt,
      stack(spacing: 8pt, if issue.image == none { placeholder } else { show-image(issue.image) }, show-sides(issue)),
      show-facts(issue) + show-advice(issue) + comments,
    )
  } else {
    grid(
      columns: (1fr, 1fr), column-gutter: 20pt, row-gutter: 9pt,
      show-image(issue.image), show-image(issue.plan_image),
      show-sides(issue) + text(size: 8pt, show-facts(issue, column-count: 4)), show-advice(issue) + comments,
    )
  }
}

#for (index, issue) in pack.issues.enumerate() {
  pagebreak()
  show-issue-header(index, issue)
  context {
    // Show as many of the latest comments as fit on the page, but at least one.
    let width = page.height - 2 * margin.x
    let height = page.width - margin.bottom - here().position().y - 12pt
    let count = issue.comments.len()
    while count > 1 and measure(show-issue-body(issue, count), width: width).height > height { count -= 1 }
    show-issue-body(issue, count)
  }
}
