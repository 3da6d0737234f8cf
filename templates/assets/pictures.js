// Enlarges a gallery's picture in a dialog. The browser closes it on Escape, and gives the focus back.
(() => {
  const buttons = document.querySelectorAll(".gallery .enlarge");
  if (!buttons.length) return;

  const frame = document.createElement("div");
  const caption = document.createElement("p");
  const close = Object.assign(document.createElement("button"), { type: "button", textContent: "Close" });
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
  dialog.setAttribute("aria-label", "Enlarged picture");
  dialog.append(frame, caption, close);
  // This takes clicks on the button, the picture and the backdrop. The caption can still be selected.
  dialog.addEventListener("click", (event) => {
    if (event.target !== caption) dialog.close();
  });
  document.querySelector("article").append(dialog);

  for (const button of buttons) {
    button.addEventListener("click", () => {
      const title = button.closest("figure").querySelector("figcaption").textContent;
      frame.replaceChildren(button.querySelector(".picture").cloneNode(true));
      caption.textContent = `${title}. ${button.querySelector("img").alt}`;
      dialog.showModal();
    });
  }
})();
