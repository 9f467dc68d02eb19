// Sends the files one by one, each as the body of a request, so that none is held in memory.
const form = document.getElementById("upload");

function send(file, line) {
  const bar = line.appendChild(document.createElement("progress"));
  const request = new XMLHttpRequest();
  request.open("POST", location.href);
  request.setRequestHeader("Content-Type", "application/octet-stream");
  request.setRequestHeader("X-CSRFToken", form.elements.csrf_token.value);
  request.setRequestHeader("X-File-Name", encodeURIComponent(file.name));
  for (const name of ["Patient-Id", "Patient-Name", "Accession"]) {
    request.setRequestHeader(`X-${name}`, encodeURIComponent(form.elements[name].value));
  }
  request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
  request.upload.onload = () => bar.removeAttribute("value");
  return new Promise((resolve) => {
    request.onloadend = () => {
      const answer = request.responseText || "The connection broke. Upload it again.";
      bar.replaceWith(request.status === 200 ? answer : `Not stored. ${answer}`);
      line.className = request.status === 200 && !request.getResponseHeader("X-Has-Remark") ? "good" : "warning";
      resolve(request.status === 200);
    };
    request.send(file);
  });
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const controls = [...form.elements];
  controls.forEach((control) => (control.disabled = true));
  window.onbeforeunload = () => true;
  let allStored = true;
  for (const file of form.elements.files.files) {
    const line = document.getElementById("uploads").appendChild(document.createElement("li"));
    line.append(`${file.name}: `);
    if (await send(file, line)) document.getElementById("onward").hidden = false;
    else allStored = false;
  }
  window.onbeforeunload = null;
  controls.forEach((control) => (control.disabled = false));
  if (allStored) form.reset(); // or the next slide would go to this patient
});
