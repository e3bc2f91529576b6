// The live window: it polls the host's state, and sends clicks. It requires viewer.js.

const POLL_INTERVAL_MS = 250;
const [DRAWN_FLAG, SELECTED_FLAG, SOLID_FLAG] = [1, 2, 4];
const token = new URLSearchParams(location.search).get("token");
const notice = document.querySelector(".notice");
const viewer = createViewer(document.querySelector(".viewer"));
let shownState = null;

async function requestServer(path, parameters, method = "GET") {
  const response = await fetch(`${path}?${new URLSearchParams({ ...parameters, token })}`, { method });
  if (response.ok) return response;
  const { error, code } = await response.json();
  throw Object.assign(new Error(error), { code });
}

function applyAppearance(state) {
  const flags = decodeBase64(state.flags);
  const overrides = new Int16Array(decodeBase64(state.overrides).buffer);
  viewer.setAppearance((item, ownColor) => {
    if (!(flags[item] & DRAWN_FLAG)) return null;
    const isFocused = Boolean(flags[item] & SELECTED_FLAG);
    const color = isFocused
      ? [...SELECTION_COLOR, 255]
      : ownColor.map((value, channel) => (overrides[4 * item + channel] < 0 ? value : overrides[4 * item + channel]));
    return { color, isFocused, isSolid: flags[item] & SOLID_FLAG };
  }, state.clip_planes);
}

function showSelection({ selected, selected_count: count }) {
  const entries = selected.map(({ name, type, model, guid }) => ({ title: name || type, details: [type, model, guid] }));
  if (count > selected.length) entries.push({ title: `and ${(count - selected.length).toLocaleString()} more`, details: [] });
  listItems(document.querySelector(".picked"), entries);
}

async function showState(state) {
  const isNewDocument = state.title !== shownState?.title;
  if (state.tree !== shownState?.tree || state.geometry !== shownState.geometry) {
    notice.textContent = "Loading the geometry…";
    viewer.setMeshes(await (await requestServer("meshes", { tree: state.tree })).arrayBuffer());
  }
  applyAppearance(state);
  const hasNewCamera = state.camera_version !== shownState?.camera_version || (isNewDocument && state.tree !== shownState.tree);
  if (hasNewCamera) state.camera ? viewer.setCamera(state.camera) : viewer.fitView();
  showSelection(state);
  document.title = `${state.title} – nwd-mcp`;
  document.querySelector("h1").textContent = state.title;
  shownState = state;
}

async function followHost() {
  for (;;) {
    let delay = POLL_INTERVAL_MS;
    try {
      if (!document.hidden || !shownState) {
        const state = await (await requestServer("state", { version: shownState?.version ?? "" })).json();
        if (state) await showState(state);
        const count = shownState.unmeshed_count;
        notice.textContent = count ? `Not drawn, because meshing failed: ${count.toLocaleString()} item(s).` : "";
      }
    } catch (error) {
      if (error instanceof TypeError || ["REFUSED", "TARGET_LOST"].includes(error.code)) {
        notice.textContent = "This window is disconnected. Ask the agent to show it again.";
        return;
      }
      if (error.code !== "DOCUMENT_CHANGED") [notice.textContent, delay] = [error.message, 1500];
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

if (viewer) {
  // Clicks are sent in order, so that the last one wins.
  let pendingPick = Promise.resolve();
  viewer.onPick = (index, { ctrlKey, metaKey, shiftKey }) => {
    if (!shownState) return;
    const pick = { tree: shownState.tree, toggle: ctrlKey || metaKey || shiftKey, ...(index !== null && { index }) };
    pendingPick = pendingPick.then(() => requestServer("pick", pick, "POST")).catch(() => {});
  };
  notice.textContent = "Loading the geometry…";
  followHost();
}
