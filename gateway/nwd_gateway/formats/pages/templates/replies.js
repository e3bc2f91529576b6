// The recipient's statuses and replies, saved as a CSV file with the tracker's columns. It requires page.js.

const replyBar = document.getElementById("replies");
const draftKey = `nwd-mcp replies ${replyBar.dataset.report} ${replyBar.dataset.created}`;
const replyForms = new Map();
let hasUnsavedReplies = false;

/** Return the reply form of the issue `record`. The first call creates it, since most issues never need one. */
function getReplyForm(record) {
  if (!replyForms.has(record)) {
    const form = document.getElementById("reply-form").content.firstElementChild.cloneNode(true);
    form.addEventListener("input", storeDraft);
    record.querySelector(".issue").append(form);
    replyForms.set(record, form);
  }
  return replyForms.get(record);
}

function listReplies() {
  return [...replyForms]
    .map(([record, form]) => ({ record, status: form.children[0].value, text: form.children[1].value.trim() }))
    .filter(({ status, text }) => status || text);
}

function showReplyCount(suffix) {
  const count = listReplies().length;
  replyBar.hidden = !count;
  replyBar.firstElementChild.textContent = `${count} ${count === 1 ? "reply" : "replies"}${suffix}`;
}

function storeDraft() {
  const draft = listReplies().map(({ record, status, text }) => [record.dataset.rank, status, text]);
  hasUnsavedReplies = draft.length > 0;
  showReplyCount(", not saved");
  try {
    localStorage.setItem(draftKey, JSON.stringify(draft));
  } catch {
    // The browser may deny storage to a local file; the warning on leaving still protects the replies.
  }
}

function restoreDraft() {
  try {
    for (const [rank, status, text] of JSON.parse(localStorage.getItem(draftKey) ?? "[]")) {
      const form = getReplyForm(records[rank - 1]);
      [form.children[0].value, form.children[1].value] = [status, text];
    }
  } catch {
    // See storeDraft.
  }
  showReplyCount("");
}

/** Quote `text`. An apostrophe, which the import removes, keeps a spreadsheet from reading it as a formula. */
function formatCsvCell(text) {
  const isFormula = /^(\s*[=+\-@＝＋－＠]|[\t\r'])/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function saveReplies() {
  const rows = listReplies().flatMap(({ record, status, text }) =>
    JSON.parse(record.dataset.replyRows).map(([key, baseline]) => [key, record.dataset.name, status, text, baseline]),
  );
  const lines = [["Key", "Issue", "Status", "Reply", replyBar.dataset.baselineHeading], ...rows].map(
    (row) => `${row.map(formatCsvCell).join(",")}\r\n`,
  );
  const href = URL.createObjectURL(new Blob(["\uFEFF", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${replyBar.dataset.report} replies.csv` }).click();
  hasUnsavedReplies = false;
  showReplyCount(" saved. Send the CSV file back.");
}

table.addEventListener("click", ({ target }) => {
  if (target.matches(".add-reply")) getReplyForm(target.closest("tbody")).querySelector("textarea").focus();
});
replyBar.querySelector("button").addEventListener("click", saveReplies);
addEventListener("beforeunload", (event) => hasUnsavedReplies && event.preventDefault());
restoreDraft();
