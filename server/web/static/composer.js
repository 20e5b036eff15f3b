// The message box: its keys, its files and its draft.

import { $, $$ } from "./page.js";

const form = $("#composer"), message = $("#message");
const draft = `draft ${location.pathname}${location.search}`;
const usualHint = message?.placeholder;
let files = [];

function showFiles() {
  $("#attached").replaceChildren(...files.map((file) => {
    const chip = document.createElement("li"), remove = document.createElement("button");
    Object.assign(remove, { type: "button", className: "plain", textContent: "×" });
    remove.ariaLabel = `${$(".box").dataset.remove} ${file.name}`;
    remove.onclick = () => {
      files = files.filter((each) => each !== file);
      showFiles();
      message.focus();
    };
    chip.append(file.name, remove);
    return chip;
  }));
}

function attach(more) {
  const all = [...files, ...more], { limit, tooLarge } = $(".box").dataset;
  const fits = all.reduce((sum, file) => sum + file.size, 0) <= limit;
  $(".problem", form).textContent = fits ? "" : tooLarge;
  if (fits) files = all;
  showFiles();
  message.focus();
}

export function showStatus() {
  const { status, here, question } = $("#status")?.dataset ?? {};
  if (!status) return;
  $("#stop").hidden = here !== "1";
  message.placeholder = message.dataset[status] ?? usualHint;
  // Words that were begun before a question appeared are not taken for its answer.
  if (!message.value || !question) form.elements.question.value = question;
}

export function startComposer() {
  if (!form) return;
  message.value ||= sessionStorage.getItem(draft) ?? "";
  message.addEventListener("input", () => {
    sessionStorage.setItem(draft, message.value);
    showStatus();
  });
  message.addEventListener("keydown", (event) => {
    // The Enter that picks a Chinese word must not send. Safari marks it only by the code 229.
    const composing = event.isComposing || event.keyCode === 229;
    // A phone has no Shift, so there Enter starts a line.
    if (event.key !== "Enter" || event.shiftKey || composing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    if (message.value.trim()) form.requestSubmit();
  });
  form.addEventListener("formdata", ({ formData }) => {
    files.forEach((file) => formData.append("files", file));
    form.elements.question && (form.elements.question.value = $("#status").dataset.question);
  });
  form.addEventListener("sent", ({ detail }) => {
    // More may have been typed while it was on its way.
    const sent = detail.get("text").replaceAll("\r\n", "\n");
    if (message.value.startsWith(sent)) message.value = message.value.slice(sent.length);
    sessionStorage.setItem(draft, message.value);
    files = [];
    showFiles();
    $("#conversation")?.scrollTo(0, $("#conversation").scrollHeight);
  });

  $("#pick").onclick = () => $("#picker").click();
  $("#picker").onchange = ({ target }) => {
    attach(target.files);
    target.value = "";
  };
  message.addEventListener("paste", (event) => {
    const { files: pasted, types } = event.clipboardData;
    // Cells copied from a spreadsheet come with a picture of themselves, but the text is meant.
    if (!pasted.length || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    attach(pasted);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name !== "drop") return;
      // A folder comes as a file that cannot be read, and sending it would look like a lost connection.
      const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
      if (hasFolder) $(".problem", form).textContent = $(".box").dataset.folder;
      else attach(event.dataTransfer.files);
    });
  }
  for (const idea of $$("[data-idea]")) {
    idea.onclick = () => {
      message.value = idea.textContent;
      message.focus();
    };
  }
}
