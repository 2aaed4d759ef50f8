// The server renders and escapes everything; this only asks for what is new.
const turns = document.getElementById("turns");
const shown = {};

// A part is replaced only when it has changed, and the link that had the keyboard's focus gets it again.
function show(id, html) {
  if (shown[id] === html) return;
  const part = document.getElementById(id);
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  part.innerHTML = shown[id] = html;
  [...part.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function followRun() {
  const progress = await fetched(`${location.pathname}/progress?after=${turns.children.length}`);
  show("summary", progress.summary);
  for (const turn of progress.turns) turns.insertAdjacentHTML("beforeend", turn);
  show("ending", progress.ending);
}

async function followRuns() {
  show("runs", (await fetched("/listing")).runs);
}

async function follow() {
  const worked = await (turns ? followRun() : followRuns()).then(() => true, () => false);
  document.getElementById("offline").hidden = worked;
  setTimeout(follow, turns ? 1000 : 3000);
}

follow();
