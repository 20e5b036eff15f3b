// The look of a document. It draws the nodes in document.json; see markdown/nodes.py.
#import "maths.typ": equation, formula

#let data = json("document.json")

#let ink = rgb("#1f2933")
#let muted = rgb("#616e7c")
#let accent = rgb("#1d4e89")
#let hairline = rgb("#d5dbe3")
#let wash = rgb("#f5f7fa")
#let tones = (
  tip: rgb("#1a7f37"),
  important: rgb("#8250df"),
  warning: rgb("#9a6700"),
  caution: rgb("#cf222e"),
)

#let is-cjk = data.language in ("zh", "ja", "ko")
#let han = "Noto Sans CJK " + (ja: "JP", ko: "KR").at(data.language, default: "SC")
// Chinese shares its quotation marks and dashes with Latin text, but draws them wider.
#let latin = if data.language in ("zh", "ja") {
  (name: "Noto Sans", covers: "latin-in-cjk")
} else { "Noto Sans" }
#let scripts = (
  "Arabic", "Hebrew", "Thai", "Devanagari", "Bengali", "Tamil", "Symbols",
).map(name => "Noto Sans " + name)
#let others = (han, "Noto Emoji", ..scripts, "DejaVu Sans Mono", "New Computer Modern Math")
#let leading = if is-cjk { 0.72em } else { 0.56em }
#let start-side = if data.language in ("ar", "he") { "right" } else { "left" }

#set document(title: data.title)
// Fixed edges keep the lines evenly spaced, whichever fonts they mix.
#set text(
  font: (latin, ..others),
  size: 10.5pt,
  fill: ink,
  lang: data.language,
  top-edge: 0.8em,
  bottom-edge: -0.15em,
)
#set par(leading: leading, spacing: leading + 0.55em)
#set page(
  paper: "a4",
  margin: (x: data.margins.at(0) * 1pt, y: data.margins.at(1) * 1pt),
  header: context if here().page() > 1 {
    set text(size: 8pt, fill: muted)
    let letters = data.title.clusters()
    if letters.len() > 55 { letters.slice(0, 54).join() + "…" } else { data.title }
  },
  footer: context align(center, text(size: 8.5pt, fill: muted, dir: ltr)[
    #counter(page).display("1 / 1", both: true)
  ]),
)

#show heading: it => {
  let size = (21pt, 15pt, 12.5pt, 11pt, 10.5pt, 10.5pt).at(it.level - 1)
  set text(size: size, weight: 700, fill: if it.level < 3 { accent } else { ink })
  set par(leading: 0.45em)
  block(
    width: 100%,
    sticky: true,
    above: (28pt, 23pt, 18pt).at(it.level - 1, default: 15pt),
    below: (16pt, 11pt).at(it.level - 1, default: 9pt),
    inset: (bottom: (10pt, 6pt).at(it.level - 1, default: 0pt)),
    stroke: (bottom: (1.5pt + accent, 0.5pt + hairline).at(it.level - 1, default: none)),
    it.body,
  )
}
#show link: set text(fill: rgb("#0b62c4"))
#show raw: set text(font: ("DejaVu Sans Mono", ..others), cjk-latin-spacing: none)
#set raw(tab-size: 4)
#show math.equation: set text(
  font: ("New Computer Modern Math", "Noto Sans", ..others),
  size: 1.07em,
  top-edge: "bounds",
  bottom-edge: "bounds",
)
#show footnote: set text(fill: accent)
#show footnote.entry: set text(size: 8.5pt)
#set footnote.entry(separator: line(length: 25%, stroke: 0.5pt + muted), indent: 0pt, gap: 0.6em)

// A sliver of space lets a line break without putting a character into copied text.
#let gap = h(0.001pt)
#let breakable(body, every: 4) = {
  show regex("[!-\u{2e7f}]{1," + str(every) + "}"): piece => piece + gap
  body
}
#let long-word = regex("[!-\u{2e7f}]{45}")
#let words(string, body) = if string.contains(long-word) {
  show regex("[!-\u{2e7f}]{45,}"): word => word.text.clusters().chunks(4).map(
    piece => text(piece.join()),
  ).join(gap)
  body
} else { body }

#show raw.where(block: true): it => block(
  width: 100%,
  fill: wash,
  stroke: 0.5pt + hairline,
  radius: 3pt,
  inset: (x: 10pt, y: 9pt),
  breakable: it.lines.len() > 8 or it.text.len() > 800,
  {
    set text(size: 8.5pt, dir: ltr)
    set align(left)
    set par(leading: 0.55em, spacing: 0.55em)
    for line in it.lines {
      // What wraps hangs under its own line's indentation.
      let indent = calc.min(line.text.len() - line.text.trim(at: start).len(), 24)
      let body = if line.text.contains(long-word) { breakable(line) } else { line }
      par(hanging-indent: (indent + 2) * 0.602em, if line.text == "" { " " } else { body })
    }
  },
)

#let checkbox(done) = box(
  width: 0.85em,
  height: 0.85em,
  baseline: 0.08em,
  radius: 1.5pt,
  stroke: 0.7pt + if done { accent } else { muted },
  fill: if done { accent },
  if done {
    place(top + left, curve(
      stroke: (paint: white, thickness: 1.2pt, cap: "round", join: "round"),
      curve.move((0.19em, 0.45em)),
      curve.line((0.36em, 0.62em)),
      curve.line((0.67em, 0.24em)),
    ))
  },
)

#let marker(name) = if name in ("done", "todo") { checkbox(name == "done") } else {
  text(fill: accent, weight: if name.ends-with(".") { 500 } else { 700 }, name)
}

#let picture(node) = layout(room => {
  let file = if node.svg == "" { node.file } else { node.svg }
  let natural = measure(image(file, width: 100pt))
  let tallest = if page.flipped { 130mm } else { 200mm }
  let width = calc.min(node.points * 1pt, room.width * node.share, tallest * (100pt / natural.height))
  image(file, width: width, alt: node.alt)
})

#let cell(node, body) = table.cell(
  x: node.x,
  y: node.y,
  colspan: node.columns,
  rowspan: node.rows,
  align: (center: center, right: right).at(node.align, default: start),
  ..if node.head { (fill: rgb("#e8eef6")) },
  // A short row moves whole to the next page; one that might not fit a page has to split.
  breakable: node.splits,
  {
    set text(weight: 700, fill: accent) if node.head
    if node.whole {
      // A line could end after a sign, or at the space in `1 234`.
      show regex(".+"): box
      body
    } else if node.long == () { body } else {
      show regex("[!-\u{2e7f}]+"): word => if word.text in node.long {
        word.text.clusters().map(letter => text(letter)).join(gap)
      } else { word }
      body
    }
  },
)

#let grid-of(node, cells) = block(above: 1.2em, below: 1.4em, {
  set text(size: node.size * 1pt)
  set par(leading: leading - 0.12em, spacing: leading + 0.1em)
  table(
    columns: node.widths.map(width => width * 1fr),
    inset: (x: node.padding * 0.5em - 0.05em, y: 0.65em),
    stroke: 0.5pt + hairline,
    ..if node.header > 0 { (table.header(..cells.slice(0, node.header)),) },
    ..cells.slice(node.header),
  )
})

#let quotation(node, body) = {
  let tone = tones.at(node.tone, default: accent)
  block(
    width: 100%,
    fill: tone.lighten(95%),
    stroke: ((start-side): 2.5pt + tone.lighten(35%)),
    inset: (x: 11pt, y: 9pt),
    body,
  )
}

// The first paragraph stays on the line of the note's number.
#let note(blocks, draw) = if blocks != () and blocks.first().kind == "paragraph" {
  h(0.25em) + draw(blocks.first().body) + draw(blocks.slice(1))
} else { draw(blocks) }

#let styles = (
  paragraph: par,
  strong: body => text(weight: 700, body),
  // Han has no italics, so its emphasis is a little weight.
  emphasis: body => emph({
    show regex("\p{Han}+"): strong.with(delta: 150)
    body
  }),
  strike: strike,
  underline: underline,
  mark: highlight,
  sub: sub,
  sup: super,
  absent: body => text(fill: muted, body),
  lead: body => block(sticky: true, text(weight: 700, body)),
  centre: body => align(center, body),
  caption: body => align(center, text(size: 9pt, fill: muted, body)),
  indent: body => pad(x: 1.5em, body),
  "break": _ => linebreak(),
  pagebreak: _ => pagebreak(weak: true),
  rule: _ => block(above: 1.5em, below: 1.5em, line(length: 100%, stroke: 0.5pt + hairline)),
)

#let draw(nodes) = [] + for node in nodes {
  if type(node) == str {
    words(node, text(node))
  } else if node.kind in styles {
    styles.at(node.kind)(draw(node.body))
  } else if node.kind == "heading" {
    set align(center) if node.centred
    [#heading(level: node.level, draw(node.body))#label(node.label)]
  } else if node.kind == "code" {
    let code = node.body.first()
    highlight(fill: rgb("#eef1f5"), radius: 2pt, extent: 1pt, top-edge: 0.85em, bottom-edge: -0.25em, {
      show raw: set text(size: 1.1em)
      h(1pt) + words(code, raw(code)) + h(1pt)
    })
  } else if node.kind == "listing" {
    raw(node.body.first(), block: true, lang: node.language)
  } else if node.kind == "link" {
    link(node.url, draw(node.body))
  } else if node.kind == "jump" {
    let body = draw(node.body)
    context {
      let found = query(label(node.label))
      if found == () { body } else { link(found.first().location(), body) }
    }
  } else if node.kind == "formula" {
    formula(node)
  } else if node.kind == "equation" {
    equation(node)
  } else if node.kind == "footnote" {
    let name = label("note" + str(node.number))
    if node.follows { super(text(fill: accent, ",")) }
    if node.first {
      [#footnote(numbering: _ => str(node.number), note(node.note, draw))#name]
    } else { footnote(name) }
  } else if node.kind == "list" {
    let rows = for item in node.body { (marker(item.marker), draw(item.body)) }
    block({
      set par(spacing: leading + 0.2em)
      grid(
        columns: (0.3em, auto, 1fr),
        column-gutter: (0pt, 0.6em),
        row-gutter: leading + 0.2em,
        align: (start, end, start),
        ..rows.chunks(2).map(row => ([], ..row)).flatten(),
      )
    })
  } else if node.kind == "table" {
    grid-of(node, for each in node.body { (cell(each, draw(each.body)),) })
  } else if node.kind == "quote" {
    quotation(node, draw(node.body))
  } else if node.kind == "figure" {
    align(center, block(above: 1.3em, below: 1.3em, picture(node.body.first())))
  } else if node.kind == "image" {
    box(picture(node))
  }
}

// Top headings carry a rule of their own, and models put another before each.
#let is-ruled(node) = node.kind == "heading" and node.level < 3
#for section in data.sections {
  set page(flipped: section.landscape)
  draw(section.body.enumerate().filter(((index, node)) => {
    node.kind != "rule" or not is-ruled(section.body.at(index + 1, default: node))
  }).map(array.last))
}
