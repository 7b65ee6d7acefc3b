const field = (id) => document.getElementById(id);
const tables = [...document.querySelectorAll("table.cases")];
const collator = new Intl.Collator("en", { numeric: true });

function filter() {
  const words = field("search").value.toLowerCase().split(/\s+/);
  const year = field("year")?.value;
  const status = field("status").value;
  let shown = 0;
  let all = 0;
  for (const table of tables) {
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = !(
        (!year || row.dataset.year === year) &&
        (!status || row.dataset.status.split(" ").includes(status)) &&
        words.every((word) => text.includes(word))
      );
    }
    const matches = rows.filter((row) => !row.hidden).length;
    table.closest("section").querySelector(".nothing").hidden = matches > 0;
    shown += matches;
    all += rows.length;
  }
  field("count").textContent = `${shown.toLocaleString("en")} of ${all.toLocaleString("en")} cases shown`;
}

function sort(heading) {
  const body = heading.closest("table").tBodies[0];
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : "largestFirst" in heading.dataset;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [cell.dataset.value ?? cell.textContent.trim(), row];
  });
  // Empty cells go last either way.
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (descending ? compare(b, a) : compare(a, b)));
  body.replaceChildren(...keyed.map(([, row]) => row));
}

for (const button of document.querySelectorAll("table.cases th button")) {
  button.addEventListener("click", () => sort(button.parentElement));
}
field("filters").addEventListener("input", filter);
// Coming back from a case, the browser restores the fields only after this script has run.
addEventListener("pageshow", () => setTimeout(filter));
filter();
