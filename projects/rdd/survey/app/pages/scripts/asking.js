// Requests to the server, and their error messages.

const GONE = "The app is not running any more. Start it again, and use the page that it opens.";
const pathOf = (name) => encodeURIComponent(name);

// With a `body` it is a POST: a file as it is, anything else as JSON.
async function request(address, body) {
  const [type, content] = body instanceof Blob ? ["application/octet-stream", body] : ["application/json", JSON.stringify(body)];
  const options = body === undefined ? {} : { method: "POST", headers: { "Content-Type": type }, body: content };
  const answer = await fetch(address, options).catch(() => null);
  if (!answer || answer.status === 403) throw new Error(GONE);
  if (answer.status === 400) throw new Error((await answer.json()).mistake);
  if (!answer.ok) throw new Error(`The program failed (${answer.status}). The window in which the app runs shows the cause.`);
  return answer;
}

const ask = async (address, body) => (await request(address, body)).json();

// Runs `work`, and shows any error in the container's error line. While it runs, a second press does nothing.
async function attempt(container, work) {
  if (container.ariaBusy === "true") return;
  const line = find(".mistake", container);
  [container.ariaBusy, line.textContent] = [true, ""];
  try {
    await work();
  } catch (error) {
    line.textContent = error.message;
  } finally {
    container.ariaBusy = false;
  }
}

function onSubmit(form, work, container = form) {
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(container, () => work(event.submitter));
  };
}

// Runs `work` repeatedly, with a pause after each run.
async function repeat(work, milliseconds) {
  await work();
  setTimeout(repeat, milliseconds, work, milliseconds);
}

async function startJob(order) {
  await ask("/api/jobs", order);
  location.assign(`/progress/${pathOf(order.name)}`);
}

// In case the address still holds the token.
if (new URLSearchParams(location.search).has("token")) history.replaceState(null, "", location.pathname + location.hash);
for (const button of document.querySelectorAll("dialog .cancel")) button.onclick = () => button.closest("dialog").close();
