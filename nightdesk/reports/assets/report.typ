// Sets a `paper.Paper`, given as JSON without its empty fields. Strings are only ever shown, never evaluated.
#let paper = json(bytes(sys.inputs.paper))
#let (ink, quiet, link: blue, rule, wash) = paper.colours.pairs().map(((name, hex)) => (name, rgb(hex))).to-dict()
#let sans = text.with(font: paper.sans)
#let mono = ("DejaVu Sans Mono", ..paper.sans)

#set document(title: paper.at("title", default: paper.run), author: "nightdesk")
#set text(font: paper.serif, size: 11pt, fill: ink, lang: paper.at("language", default: "en"), dir: ltr)
#set par(leading: 0.68em, spacing: 1.35em, linebreaks: "optimized")
#set page(
  paper: "a4",
  margin: (x: 24mm, top: 22mm, bottom: 24mm),
  footer: context sans(size: 7.5pt, fill: quiet, {
    "nightdesk · " + paper.run
    h(1fr)
    counter(page).display("1 / 1", both: true)
  }),
)
#show title: set text(size: 21pt, weight: "bold")
#show title: set par(leading: 0.55em)
#show title: set block(below: 0.9em)
#show heading: set text(font: paper.sans, size: 10pt)
#show heading.where(level: 1): set text(size: 13pt)
#show heading.where(level: 2): set text(size: 11pt)
#show heading: set block(above: 1.7em, below: 0.9em)
#show raw: set text(font: mono)

// Typst lets a word that is wider than its line run off it. An empty box is a place to break that adds no character.
#let breaking(longest, body) = {
  let piece = regex("[^[:alnum:]]{0,3}[[:alnum:]]{1,12}[>)]?|.{1,4}")
  show regex("[!-~]{" + str(longest) + ",}"): word => word.text.matches(piece).map(found => found.text).join(box())
  body
}

#let span(it) = {
  let body = if it.code { text(font: mono, size: 0.55em + 2.8pt, it.text) } else { text(it.text) }
  if "hue" in it { body = sans(size: 0.4em + 3.8pt, weight: "bold", fill: rgb(it.hue), body) }
  if it.bold { body = strong(body) }
  if it.italic { body = emph(body) }
  if it.raised { body = super(typographic: false, size: 0.7em, body) }
  if "url" in it { body = link(it.url, text(fill: blue, body)) }
  if "to" in it { body = link(label(it.to), text(fill: blue, body)) }
  if "anchor" in it { [#body#label(it.anchor)] } else { body }
}

// What has a direction of its own is isolated, so that its brackets and full stops stay with it.
#let spans(block) = {
  let open = none
  for it in block.spans {
    let own = if it.at("rtl", default: block.rtl) != block.rtl { it.rtl }
    if own != open {
      if open != none { "\u{2069}" }
      if own != none { if own { "\u{2067}" } else { "\u{2066}" } }
      open = own
    }
    span(it)
  }
  if open != none { "\u{2069}" }
}

#let directed(it, body) = {
  set text(dir: if it.rtl { rtl } else { ltr })
  set text(lang: it.language) if "language" in it
  set par(leading: 0.9em) if it.at("language", default: "") in ("ar", "hi", "th", "zh", "ja", "ko")
  body
}

#let plain(it) = it.spans.map(span => span.text).sum(default: "")

#let tabled(it) = {
  set text(font: paper.sans, size: 8pt, dir: if it.rtl { rtl } else { ltr })
  set par(leading: 0.6em)
  // A row stays on one page, unless it might not fit on any.
  let row(cells) = {
    let is-tall = cells.zip(it.shares).any(((c, share)) => plain(c).len() > 1500 * share)
    cells.map(c => table.cell(breakable: is-tall, directed(c, spans(c))))
  }
  // The header comes again on each page, and a label may stand only once.
  for part in it.head.map(c => c.spans).flatten().filter(part => "anchor" in part) [#metadata(none)#label(part.anchor)]
  let head = it.head.map(c => c + (spans: c.spans.map(part => part.pairs().filter(p => p.first() != "anchor").to-dict())))
  block(above: 1.6em, below: 2em, breaking(21, table(
    columns: it.shares.map(share => share * 1fr),
    inset: (x: 4.5pt, y: 5.5pt),
    stroke: (_, _) => (bottom: 0.5pt + rule),
    fill: (_, y) => if y == 0 and it.head != () { wash },
    ..if it.head != () { (table.header(..head.map(c => directed(c, strong(spans(c))))),) },
    ..it.rows.map(row).flatten(),
  )))
}

#let side(it) = if it.rtl { "right" } else { "left" }
#let setting = (
  masthead: it => block(below: 1.6em, sans(size: 8pt, fill: quiet, spans(it))),
  title: it => title(spans(it)),
  heading: it => heading(level: it.level, spans(it)),
  label: it => block(sticky: true, width: 100%, above: 1.6em, below: 1em, spans(it)),
  paragraph: it => par(spans(it)),
  quote: it => block(
    width: 100%,
    stroke: (side(it): 1.5pt + rule),
    inset: (side(it): 10pt),
    outset: (y: 3pt),
    spacing: 1.6em,
    par(spans(it)),
  ),
  item: it => {
    set list(marker: ("•", "–").at(calc.rem(it.level, 2)))
    set enum(numbering: n => box(width: 1.7em, align(end, str(n) + ".")))
    let item = if "number" in it { enum(start: it.number, spans(it)) } else { list(spans(it)) }
    block(width: 100%, spacing: 1.15em, inset: (side(it): calc.min(it.level, 8) * 1.2em), item)
  },
  note: it => text(size: 9.5pt, par(hanging-indent: 2.8em, spacing: 1.1em, box(width: 2.8em, span(it.label)) + spans(it))),
  code: it => block(width: 100%, fill: wash, inset: 8pt, radius: 3pt, text(size: 9pt, raw(plain(it), block: true))),
  rule: _ => block(spacing: 1.5em, line(length: 100%, stroke: 0.5pt + rule)),
  chart: it => sans(block(image(bytes(it.svg), format: "svg", width: 100%, alt: plain(it)))),
)

#for section in paper.sections {
  set page(flipped: true, margin: (x: 16mm, top: 16mm, bottom: 20mm)) if section.is_wide
  for it in section.blocks {
    if it.kind == "table" { tabled(it) } else { directed(it, breaking(45, setting.at(it.kind)(it))) }
  }
}
