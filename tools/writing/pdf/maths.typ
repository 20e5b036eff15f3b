// Draws the terms of a formula; see maths/terms.py. They are data, so no formula can run as code.

#let braces = (
  "⏞": math.overbrace,
  "⏟": math.underbrace,
  "⎴": math.overbracket,
  "⎵": math.underbracket,
  "⏜": math.overparen,
  "⏝": math.underparen,
)
#let sides = (left: left, center: center, right: right)

#let grid-of(term, cells) = {
  let rows = cells.chunks(term.aligns.len())
  if term.lines {
    // An equation's own alignment points keep its lines at full size.
    let point = $&$.body
    rows.map(row => row.join(point)).join(linebreak())
  } else {
    let align = sides.at(term.aligns.first())
    math.mat(delim: none, align: align, column-gap: 0.9em, row-gap: 0.35em, ..rows)
  }
}

#let drawn(term, parts) = {
  let kind = term.kind
  let given(index) = if term.parts.at(index) != () { parts.at(index) }
  // A character that no font has arrives as its code, which is no symbol.
  if kind in ("variable", "symbol") and term.text.clusters().len() == 1 {
    [#symbol(term.text)]
  } else if kind in ("number", "variable", "symbol") {
    text(term.text)
  } else if kind in ("name", "text") {
    math.class("normal", math.upright(text(term.text)))
  } else if kind == "function" {
    math.op(term.text)
  } else if kind == "space" {
    h(term.ems * 1em)
  } else if kind == "fraction" and term.line {
    math.frac(..parts)
  } else if kind == "fraction" {
    math.vec(delim: none, ..parts)
  } else if kind == "root" {
    math.root(given(1), parts.first())
  } else if kind == "scripts" {
    let base = if term.limits { math.limits(parts.first(), inline: term.stacked) } else {
      math.scripts(parts.first())
    }
    math.attach(base, b: given(1), t: given(2))
  } else if kind == "accent" {
    math.accent(parts.first(), term.mark)
  } else if kind == "bar" {
    if term.under { math.underline(..parts) } else { math.overline(..parts) }
  } else if kind == "brace" {
    braces.at(term.mark)(..parts)
  } else if kind == "fenced" {
    let end(mark, class) = if mark == "" { [] } else { math.class(class, symbol(mark)) }
    math.lr(end(term.open, "opening") + parts.first() + end(term.close, "closing"))
  } else if kind == "grid" {
    grid-of(term, parts)
  } else if kind == "box" {
    box(stroke: 0.5pt, inset: (x: 0.3em), outset: (y: 0.35em), math.equation(math.display(..parts)))
  } else if kind == "strike" {
    math.cancel(..parts)
  } else if kind == "phantom" {
    hide(..parts)
  }
}

#let row(terms) = [] + for term in terms {
  let parts = ()
  for part in term.parts { parts.push(row(part)) }
  drawn(term, parts)
}

#let formula(node) = math.equation(row(node.terms))

// An equation that is a little too long is made smaller. A longer one wraps, as far as it can.
#let equation(node) = layout(room => {
  let body = math.equation(block: true, row(node.terms))
  let share(body) = calc.min(1, room.width / calc.max(measure(body).width, 1pt))
  let fits = share(body)
  if fits < 0.8 {
    body = align(center, math.equation(math.display(row(node.terms))))
    fits = calc.min(..node.terms.map(term => share(math.equation(block: true, row((term,))))))
  }
  block(width: 100%, text(size: fits * 1em, body))
})
