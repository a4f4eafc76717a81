// Trying one photo.

const [panel, picture] = [find("#trial"), find("#trial img")];

const search = (file) => file && attempt(panel, async () => {
  Object.assign(find("#verdict"), { textContent: `Searching ${file.name}…`, className: "" });
  find("#tally").replaceChildren();
  picture.hidden = true;
  const answer = await ask(`/api/photo?filename=${pathOf(file.name)}`, file).finally(() => (find("#verdict").textContent = ""));
  const found = answer.classes.filter(({ count }) => count);
  find("#verdict").textContent = `${counted(sum(found, ({ count }) => count), "defect")} found in ${file.name}.`;
  find("#tally").append(...found.map((kind) => figure(kind.count, dot(kind.colour), `${kind.name} ${kind.description}`)));
  Object.assign(picture, { src: answer.picture, hidden: false });
});

find("#pick").onclick = () => find("input").click();
find("input").onchange = ({ target }) => search(target.files[0]);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  search(event.dataTransfer.files[0]);
});
