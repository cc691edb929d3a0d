// The buttons of a release, and the question before what cannot be undone.

import { call } from "./session.js";

const dialog = document.getElementById("confirm");
const part = (name) => document.getElementById(`confirm-${name}`);
const toast = document.getElementById("toast");

let sending = false;
let toastTimer;

// tell shows a message. An error stays until the next one, or until the page is left.
export function tell(text, failed = false, stays = failed) {
  clearTimeout(toastTimer);
  toast.textContent = text;
  toast.className = failed ? "failed" : "passed";
  if (!stays) toastTimer = setTimeout(() => { toast.textContent = ""; }, 8_000);
}

async function send(order) {
  sending = true;
  document.body.ariaBusy = "true";
  tell("Sending…", false, true);
  try {
    const { status, text } = await call("/steer", { method: "POST", body: JSON.stringify(order), timeout: 30_000 });
    return { failed: status !== 200, text };
  } catch {
    return { failed: true, text: "kubectl kiln dashboard did not answer, so this may or may not have happened." };
  } finally {
    sending = false;
    document.body.ariaBusy = null;
    tell("");
  }
}

// press carries out a button's order, and then calls done. The order is copied now: if the release moves on while the
// question is open, the answer is still about what was asked.
export async function press(button, done) {
  if (sending || button.ariaDisabled === "true") return;
  const order = JSON.parse(button.dataset.order);
  if (button.dataset.question) {
    ask(button, order, done);
    return;
  }
  const { failed, text } = await send(order);
  tell(text, failed);
  done();
}

function ask(button, order, done) {
  const needsReason = "needsReason" in button.dataset;
  part("question").textContent = button.dataset.question;
  part("effect").textContent = `${button.dataset.effect} This cannot be undone.`;
  part("subject").textContent = button.closest("[data-subject]").dataset.subject;
  part("yes").textContent = button.textContent;
  part("yes").className = button.classList.contains("risky") ? "primary risky" : "primary";
  part("optional").hidden = needsReason;
  part("reason").required = needsReason;
  part("reason").value = "";
  part("error").textContent = "";
  part("no").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    const { failed, text } = await send({ ...order, reason: part("reason").value });
    if (failed && dialog.open) {
      // The reason that was typed is not lost.
      part("error").textContent = text;
    } else {
      dialog.close();
      tell(text, failed);
    }
    done();
  };
  dialog.showModal();
}

// dismiss is for when the page is left.
export function dismiss() {
  dialog.close();
  tell("");
}
