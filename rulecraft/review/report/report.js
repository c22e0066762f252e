"use strict";

const words = new Intl.Collator(undefined, { numeric: true });

function compare(a, b) {
  return a.dataset.value && b.dataset.value
    ? a.dataset.value - b.dataset.value
    : words.compare(a.textContent, b.textContent);
}

function sortBy(head) {
  const body = head.closest("table").tBodies[0];
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const cells = Array.from(body.rows, (row) => row.cells[head.cellIndex]);
  // Blanks come last in either direction.
  cells.sort((a, b) => !a.textContent - !b.textContent || sign * compare(a, b));
  body.append(...cells.map((cell) => cell.parentElement));
}

async function copy(block, button) {
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(block);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

for (const head of document.querySelectorAll(".listing th")) {
  const button = document.createElement("button");
  button.append(...head.childNodes);
  head.append(button);
  head.addEventListener("click", () => sortBy(head));
}

for (const row of document.querySelectorAll("tr[id]")) {
  const leaves = [...document.querySelectorAll(`.picture a[href="#${row.id}"]`)];
  if (!leaves.length) continue;
  const link = document.createElement("a");
  link.href = "#drawn";
  link.append(...row.cells[0].childNodes);
  row.cells[0].append(link);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const leaf = leaves.find((each) => each.getBoundingClientRect().width);
    leaf.scrollIntoView({ block: "center" });
    leaf.focus({ preventScroll: true });
  });
}

const shares = [...document.querySelectorAll("#importance td:nth-child(2)[data-value]")];
const largest = Math.max(...shares.map((cell) => cell.dataset.value)) || 1;
for (const cell of shares) cell.style.setProperty("--share", cell.dataset.value / largest);

for (const section of document.querySelectorAll("section:has(pre)")) {
  const blocks = section.querySelectorAll("pre");
  const choice = section.querySelector("select");
  const button = section.querySelector(".tools button");
  const show = () => {
    blocks.forEach((block, i) => (block.hidden = i !== choice.selectedIndex));
    button.disabled = blocks[choice.selectedIndex].classList.contains("refusal");
  };
  choice.addEventListener("change", show);
  button.addEventListener("click", () => copy(blocks[choice.selectedIndex], button));
  // Going back, a browser may restore the menu's choice after this script has run.
  addEventListener("pageshow", () => setTimeout(show));
  show();
}
