// Filters the table of copies. The rest of the page needs no script.
(() => {
  "use strict";
  const [filter, words, state, shown] = ["filter", "words", "state", "shown"].map((id) =>
    document.getElementById(id),
  );
  if (!filter) return;
  const rows = Array.from(document.querySelectorAll("#copy-table tbody tr"), (row) => ({
    row,
    state: row.cells[0].textContent,
    text: Array.from(row.cells, (cell) => cell.textContent.toLowerCase()).join(" "),
  }));

  function apply() {
    const wanted = words.value.toLowerCase().split(/\s+/);
    for (const copy of rows) {
      const hasState = !state.value || copy.state === state.value;
      copy.row.hidden = !(hasState && wanted.every((word) => copy.text.includes(word)));
    }
    shown.textContent = `${rows.filter((copy) => !copy.row.hidden).length} of ${rows.length}`;
  }

  filter.addEventListener("input", apply);
  filter.hidden = false;
  apply();
})();
