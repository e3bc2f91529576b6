const table = document.getElementById("rows");
const search = document.getElementById("search");
const counter = document.getElementById("shown");
const imageDialog = document.getElementById("enlarged");
const filters = [...document.querySelectorAll("select[data-filter]")];
const records = table ? [...table.tBodies] : [];
const texts = new Map();
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function getSearchText(record) {
  if (!texts.has(record)) texts.set(record, record.textContent.toLowerCase());
  return texts.get(record);
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const activeFilters = filters.filter((select) => select.selectedIndex > 0);
  for (const record of records) {
    record.hidden = !(
      activeFilters.every((select) => JSON.parse(record.dataset[select.dataset.filter]).includes(select.value)) &&
      words.every((word) => getSearchText(record).includes(word))
    );
  }
  const count = records.filter((record) => !record.hidden).length;
  counter.textContent = `${count.toLocaleString()} of ${records.length.toLocaleString()} ${counter.dataset.noun}`;
}

function sortRecords(button) {
  const heading = button.closest("th");
  const numeric = heading.classList.contains("number");
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : numeric;
  for (const other of table.tHead.querySelectorAll("th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const keyed = records.map((record) => [record.dataset[button.dataset.sort], record]);
  // Blank values sort last in both directions.
  keyed.sort(([a], [b]) => !a - !b || (descending ? compare(b, a) : compare(a, b)));
  table.replaceChildren(table.tHead, ...keyed.map(([, record]) => record));
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.sort) {
    sortRecords(button);
  } else if (button?.matches(".expand")) {
    const details = button.closest("tbody").querySelector(".more");
    details.hidden = !details.hidden;
    button.setAttribute("aria-expanded", !details.hidden);
  } else if (button?.matches(".thumbnail")) {
    imageDialog.querySelector("img").src = button.querySelector("img").src;
    imageDialog.showModal();
  } else if (event.target === imageDialog) {
    imageDialog.close();
  }
});

if (search) {
  search.closest(".toolbar").hidden = false;
  for (const control of [search, ...filters]) control.addEventListener("input", applyFilters);
  applyFilters();
}
