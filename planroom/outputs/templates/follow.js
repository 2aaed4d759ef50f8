// The server renders and escapes everything; this only asks for what is new.
const turns = document.getElementById("turns");
let shown = "";

async function follow() {
  try {
    const response = await fetch(`${location.pathname}/progress?after=${turns.children.length}`);
    const progress = await response.json();
    if (progress.summary !== shown) document.getElementById("summary").innerHTML = shown = progress.summary;
    document.getElementById("usage").innerHTML = progress.usage;
    for (const turn of progress.turns) turns.insertAdjacentHTML("beforeend", turn);
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(follow, 1000);
}

follow();
