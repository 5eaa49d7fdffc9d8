// Filters the classes, and sorts their tables. The page is whole without it.
for (const table of document.querySelectorAll("table.classes")) {
  const body = table.tBodies[0];
  const section = table.closest("section");
  const filter = section.querySelector("input");
  filter?.addEventListener("input", () => {
    const wanted = filter.value.toLowerCase();
    for (const name of section.querySelectorAll(".classes tbody th, .curves b")) {
      name.closest("tr, figure").hidden = !name.textContent.toLowerCase().includes(wanted);
    }
  });
  for (const button of table.tHead.querySelectorAll("button")) {
    let direction = -1;
    button.addEventListener("click", () => {
      const column = button.parentElement.cellIndex;
      const text = (row) => row.cells[column].textContent;
      const compare = (a, b) => column ? (Number(text(a)) || 0) - (Number(text(b)) || 0) : text(a).localeCompare(text(b));
      direction = -direction;
      body.replaceChildren(...[...body.rows].sort((a, b) => direction * compare(a, b)));
    });
  }
}
