// Helpers that create elements, and that move text between the page and the reader's disk.

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createButton(label, onclick) {
  return createElement("button", { type: "button", onclick }, label);
}

/** Return a button and its hidden file input, which passes the chosen File to `onFile`. */
export function createFilePicker(label, accept, onFile) {
  const input = createElement("input", { type: "file", accept, hidden: true });
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // otherwise choosing the same file again would fire no event
    if (file) onFile(file);
  });
  return [createButton(label, () => input.click()), input];
}

export function downloadFile(filename, text) {
  const href = URL.createObjectURL(new Blob([text]));
  createElement("a", { href, download: filename }).click();
}
