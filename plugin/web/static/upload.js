// Sends the files one by one, each as the body of a request, so that none is held in memory.
const form = document.getElementById("upload");
const FIELDS = ["Patient-Id", "Patient-Name", "Accession", "Scale"];
const START_BYTES = 65536; // of a file, by which the node can refuse it before it is sent

function post(query, file, body, typed, bar) {
  const request = new XMLHttpRequest();
  request.open("POST", location.pathname + query);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
  request.setRequestHeader("X-File-Name", encodeURIComponent(file.name));
  FIELDS.forEach((name, n) => request.setRequestHeader(`X-${name}`, encodeURIComponent(typed[n])));
  if (bar) {
    request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    request.upload.onload = () => bar.removeAttribute("value");
  }
  return new Promise((resolve) => {
    request.onloadend = () => resolve(request);
    request.send(body);
  });
}

function show(request, bar) {
  const answer = request.responseText || "The connection broke. Upload it again.";
  const isStored = request.status === 200;
  bar.parentNode.className = isStored && !request.getResponseHeader("X-Has-Remark") ? "good" : "warning";
  bar.replaceWith(isStored ? answer : `Not stored. ${answer}`);
  if (isStored) document.getElementById("onward").hidden = false;
}

function newLine(file, typed) {
  const line = document.getElementById("uploads").appendChild(document.createElement("li"));
  const said = typed.filter(Boolean).join(" · ");
  line.append(said ? `${file.name} (${said}): ` : `${file.name}: `);
  return line.appendChild(Object.assign(document.createElement("progress"), { value: 0 }));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const controls = [...form.elements];
  const typed = FIELDS.map((name) => form.elements[name].value.trim());
  const files = [...form.elements.files.files].map((file) => [file, newLine(file, typed)]);
  form.reset(); // whatever becomes of these files, or the next slide would go to this patient
  controls.forEach((control) => (control.disabled = true));
  window.onbeforeunload = () => true;
  const admitted = [];
  for (const [file, bar] of files) {
    const check = await post("?check", file, file.slice(0, START_BYTES), typed);
    if (check.status === 204) admitted.push([file, bar]);
    else show(check, bar);
  }
  for (const [file, bar] of admitted) show(await post("", file, file, typed, bar), bar);
  window.onbeforeunload = null;
  controls.forEach((control) => (control.disabled = false));
});
