"use strict";

// page.css hides the rows after these until the script takes over, so that a long table is never laid out whole.
const FIRST_ROWS = 25;
const MORE_ROWS = 200;
const FEWEST_ROWS_TO_FILTER = 8;
const SEVERITIES = ["critical", "high", "medium", "low", "info"];
const collator = new Intl.Collator("en", { numeric: true });

document.documentElement.classList.add("scripted");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Ascending by number, by gravity or by text. Cells with nothing to sort by stay last in both directions.
function sorted(rows, heading, sign) {
  const isNumber = heading.classList.contains("number");
  const keyOf = (text) => {
    if (!isNumber || /^\d{4}-/.test(text)) return SEVERITIES.includes(text) ? SEVERITIES.indexOf(text) : text;
    const number = parseFloat(text.replace(/[,<]/g, ""));
    return Number.isNaN(number) ? "" : number;
  };
  const isBlank = (key) => key === "" || key === "-";
  const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  return rows
    .map((row) => [keyOf(row.cells[heading.cellIndex].textContent), row])
    .sort(([a], [b]) => isBlank(a) - isBlank(b) || sign * compare(a, b))
    .map(([, row]) => row);
}

function choiceOf(heading, rows) {
  const cell = (row) => row.cells[heading.cellIndex];
  const hasTags = rows.some((row) => cell(row).querySelector(".strong"));
  const pieces = (row) => (hasTags ? [...cell(row).querySelectorAll(".strong")] : [cell(row)]);
  const values = (row) => pieces(row).map((piece) => piece.textContent).filter(Boolean);
  const { any } = heading.dataset;
  const all = new Set(rows.flatMap(values));
  const offered = [...all].filter((value) => value !== any).sort(collator.compare);
  const select = make("select", { ariaLabel: heading.textContent }, new Option(`Any ${heading.textContent}`, ""));
  offered.forEach((value) => select.add(new Option(value, value)));
  select.hidden = offered.length === 0;
  const keeps = (row) => !select.value || values(row).some((value) => value === select.value || value === any);
  return { select, keeps };
}

function enliven(table) {
  const [body, headings] = [table.tBodies[0], [...(table.tHead?.rows[0].cells ?? [])]];
  const original = [...body.rows];
  const texts = new Map(original.map((row) => [row, [...row.cells].map((it) => it.textContent).join("\n").toLowerCase()]));
  const choices = headings.filter((it) => "any" in it.dataset).map((it) => choiceOf(it, original));
  const search = make("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${table.ariaLabel}` });
  const tally = make("output", { className: "dim" });
  const more = make("button", { type: "button", className: "more" });
  let [rows, limit] = [original, FIRST_ROWS];

  function show(most) {
    const words = search.value.toLowerCase().split(" ");
    const kept = rows.filter(
      (row) => words.every((word) => texts.get(row).includes(word)) && choices.every(({ keeps }) => keeps(row)),
    );
    body.replaceChildren();
    kept.slice(0, most).forEach((row) => body.append(row));
    const [some, all, rest] = [kept.length, rows.length, kept.length - most].map((it) => it.toLocaleString("en"));
    tally.value = some === all ? `${all} rows` : `${some} of ${all} rows`;
    more.hidden = kept.length <= most;
    more.textContent = kept.length - most > MORE_ROWS ? `Show ${MORE_ROWS} more of ${rest}` : `Show ${rest} more`;
  }
  const restart = () => show((limit = FIRST_ROWS));

  for (const heading of original.length > 1 ? headings.filter((it) => it.textContent) : []) {
    const button = make("button", { type: "button" }, ...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("number");
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = isDescending ? "descending" : "ascending";
      rows = sorted(original, heading, isDescending ? -1 : 1);
      restart();
    });
  }
  if (original.length >= FEWEST_ROWS_TO_FILTER) {
    const controls = make("div", { className: "controls" }, search, ...choices.map(({ select }) => select), tally);
    controls.addEventListener("input", restart);
    table.parentElement.before(controls);
  }
  table.parentElement.after(more);
  more.addEventListener("click", () => show((limit += MORE_ROWS)));
  addEventListener("beforeprint", () => show(Infinity));
  addEventListener("afterprint", () => show(limit));
  restart();
  body.classList.add("live");
}

function offerCopy(block) {
  const lines = block.querySelector("pre");
  const button = make("button", { type: "button", ariaLive: "polite" }, "Copy");
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(lines.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(lines);
      button.textContent = "Selected";
    }
  });
  block.prepend(button);
}

function unfoldTarget() {
  document.querySelector(":target > details:only-child")?.setAttribute("open", "");
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("table.rows").forEach(enliven);
  document.querySelectorAll(".copyable").forEach(offerCopy);
});
addEventListener("load", unfoldTarget);
addEventListener("hashchange", unfoldTarget);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((it) => (it.open = true)));
