// The poses that a person has picked, and the file that takes them to `--choose`.

const choices = new Map(); // From a row to the number of one of its drawing's rotations.
let areChoicesSaved = true;

function showChoiceCount() {
  const text = `${choices.size} ${choices.size === 1 ? "choice" : "choices"}`;
  document.getElementById("choice-count").textContent = areChoicesSaved ? `${text}, saved` : text;
  document.querySelector("footer").hidden = !choices.size;
}

// A `pose` of null takes the choice back.
function setChoice(row, pose) {
  if (pose === null) choices.delete(row);
  else choices.set(row, pose);
  areChoicesSaved = !choices.size;
  showChoiceCount();
}

document.getElementById("save").onclick = () => {
  // With the choices that were applied earlier, so that the newest file holds them all.
  const lines = data.rows.flatMap(row => {
    const rotation = choices.has(row) ? drawingById(row.drawingId).rotations[choices.get(row)] : row.choice;
    return rotation ? [JSON.stringify({ name: row.name, sha256: row.digest, rotation })] : [];
  });
  const text = `{"up": ${JSON.stringify(data.up)}, "choices": [\n  ${lines.join(",\n  ")}\n]}\n`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = "choices.json";
  link.click();
  areChoicesSaved = true;
  showChoiceCount();
};

addEventListener("beforeunload", event => areChoicesSaved || event.preventDefault());
