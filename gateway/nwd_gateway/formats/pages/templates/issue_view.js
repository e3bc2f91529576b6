// The dialog with an issue's 3D view and its reply form. It requires viewer.js and replies.js.

const SURROUNDING_OPACITIES = { ghosted: 22, solid: 255, hidden: 0 };
const CLOSE_UP_DISTANCE_M = 3;
const issueDialog = document.getElementById("issue-view");
const surroundingsSelect = issueDialog.querySelector(".views select");
let issueViewer;
let shownScene = null;
let nextPointIndex = 0;

/** Decode the output of build_issue_scenes. */
async function decodeScene(base64) {
  const stream = new Blob([decodeBase64(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();
  const lineEnd = new Uint8Array(buffer).indexOf(10);
  return { ...JSON.parse(new TextDecoder().decode(buffer.slice(0, lineEnd))), packet: buffer.slice(lineEnd + 1) };
}

function drawScene(pickedItem = null) {
  if (!shownScene) return;
  const { elements, sideColors, box } = shownScene;
  const opacity = SURROUNDING_OPACITIES[surroundingsSelect.value];
  const planes = box.map((bound, index) => {
    const sign = index < 3 ? 1 : -1;
    return [...[0, 1, 2].map((axis) => (axis === index % 3 ? sign : 0)), sign * bound];
  });
  issueViewer.setAppearance((item, [red, green, blue, ownOpacity]) => {
    const color = sideColors[elements[item][0]] ?? [red, green, blue, Math.min(opacity, ownOpacity)];
    const isEmphasized = elements[item][0] in sideColors;
    return { color: item === pickedItem ? [...SELECTION_COLOR, Math.max(color[3], 150)] : color, isEmphasized };
  }, planes);
  const picked = pickedItem === null ? [] : [elements[pickedItem]];
  listItems(
    issueDialog.querySelector(".picked"),
    picked.map(([, name, type, model]) => ({ title: name || type, details: [type, model] })),
  );
}

async function showIssue(button) {
  const record = button.closest("tbody");
  const form = getReplyForm(record);
  const scene = await decodeScene(button.dataset.scene);
  if (issueDialog.open) return;
  issueDialog.querySelector("h2").textContent = record.querySelector(".issue strong").textContent;
  issueDialog.querySelector("footer").append(form);
  issueDialog.addEventListener("close", () => record.querySelector(".issue").append(form), { once: true });
  issueDialog.showModal();
  issueViewer ??= createViewer(issueDialog.querySelector(".viewer"));
  if (!issueViewer) return;
  const count = (shownScene = scene).omittedCount;
  issueDialog.querySelector(".notice").textContent = count ? `Nearby elements omitted for size: ${count}` : "";
  issueViewer.onPick = drawScene;
  issueViewer.setMeshes(scene.packet);
  issueViewer.setMarkers(scene.points);
  nextPointIndex = 0;
  drawScene();
  issueViewer.fitView();
  const isCompact = scene.points.every((point) => Math.hypot(...point.map((value, axis) => value - scene.points[0][axis])) < 1);
  if (scene.points.length && isCompact) issueViewer.zoomToPoint(scene.points[0], 2 * CLOSE_UP_DISTANCE_M);
}

table.addEventListener("click", ({ target }) => target.matches(".show-3d") && showIssue(target));
document.getElementById("next-clash").addEventListener("click", () => {
  const points = shownScene?.points ?? [];
  if (points.length) issueViewer.zoomToPoint(points[nextPointIndex++ % points.length], CLOSE_UP_DISTANCE_M);
});
surroundingsSelect.addEventListener("input", () => drawScene());
