// The 3D view of both the window and the clash report. It requires THREE and OrbitControls.

const ARRAY_TYPES = { uint8: Uint8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };
const SELECTION_COLOR = [255, 0, 200]; // in none of the palettes
const TEXTURE_WIDTH = 2048;
const MAX_OUTLINED_FACES = 120_000;
const MIN_OUTLINED_PX = 10;
const MAX_EXACT_FACES = 150_000;
const MIN_SIMPLIFIED_FACES = 60;
const REFINEMENT_DELAY_MS = 250;
const MIN_PICKABLE_OPACITY = 40;
const CLICK_TOLERANCE_PX = 5;
const VIEW_DIRECTIONS = { default: [-0.7, 1, -0.6], top: [0, 1e-5, -1], front: [0, 1, 0], side: [-1, 0, 0] };

const VERTEX_SHADER = `
  #include <clipping_planes_pars_vertex>
  uniform sampler2D partColors;
  attribute float part;
  flat varying vec4 partColor;
  varying vec3 viewPosition;
  void main() {
    partColor = texelFetch(partColors, ivec2(int(part) % ${TEXTURE_WIDTH}, int(part) / ${TEXTURE_WIDTH}), 0);
    vec4 mvPosition = modelViewMatrix * vec4(position, 1.0);
    viewPosition = mvPosition.xyz;
    gl_Position = projectionMatrix * mvPosition;
    #include <clipping_planes_vertex>
  }`;
const SURFACE_COLOR = `
  vec3 normal = normalize(cross(dFdx(viewPosition), dFdy(viewPosition)));
  float light = 0.6 + 0.3 * max(dot(normal, normalize(vec3(-0.45, 0.7, 0.55))), 0.0) + 0.14 * abs(normal.z);
  gl_FragColor = vec4(partColor.rgb * light, partColor.a);`;
const CUT_COLOR = "gl_FragColor = vec4(partColor.rgb * 0.45, 1.0);";
const OUTLINE_COLOR = "gl_FragColor = vec4(partColor.rgb * 0.35, 0.08 + 0.62 * partColor.a);";
const FLAT_COLOR = "gl_FragColor = partColor;";
const MARKER_SHADERS = {
  vertexShader: `
    uniform float size;
    void main() {
      gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
      gl_PointSize = size;
    }`,
  fragmentShader: `
    void main() {
      float distanceToRing = abs(2.0 * length(gl_PointCoord - 0.5) - 0.8);
      vec3 color = mix(vec3(1.0, 0.87, 0.0), vec3(0.25), smoothstep(0.06, 0.14, distanceToRing));
      gl_FragColor = vec4(color, 1.0 - smoothstep(0.12, 0.2, distanceToRing));
    }`,
};

function decodeBase64(text) {
  const binary = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** Decode the output of nwd_host.geometry.mesh_packets. */
function decodePackets(buffer) {
  const packets = [];
  for (let offset = 0; offset < buffer.byteLength; ) {
    const headerLength = new DataView(buffer).getUint32(offset, true);
    const packet = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, offset + 4, headerLength)));
    offset += 4 + headerLength;
    for (const [name, type, length] of packet.arrays) {
      packet[name] = new ARRAY_TYPES[type](buffer, offset, length);
      offset += Math.ceil(packet[name].byteLength / 4) * 4;
    }
    if (packet.step) {
      packet.vertices = accumulateDifferences(packet.vertices, 3).map((value) => value * packet.step);
      packet.faces = accumulateDifferences(packet.faces, 1);
    }
    packets.push(packet);
  }
  return packets;
}

function accumulateDifferences(differences, stride) {
  const values = Float64Array.from(differences);
  for (let index = stride; index < values.length; index++) values[index] += values[index - stride];
  return values;
}

/** Merge `packets` into one indexed mesh around the first one's origin, in which no two parts share a vertex. */
function mergePackets(packets) {
  const origin = packets[0]?.origin ?? [0, 0, 0];
  const indexCount = packets.reduce((sum, packet) => sum + packet.faces.length, 0);
  const indexes = new Uint32Array(indexCount);
  let positions = new Float32Array(packets.reduce((sum, packet) => sum + packet.vertices.length, 0));
  const parts = [];
  let vertexCount = 0;
  let end = 0;
  for (const { vertices, faces, starts, items, colors, origin: packetOrigin } of packets) {
    const shift = packetOrigin.map((value, axis) => value - origin[axis]);
    const newIndexes = new Int32Array(vertices.length / 3).fill(-1);
    starts.forEach((firstFace, index) => {
      const [start, firstVertex] = [end, vertexCount];
      const lastCorner = index + 1 < starts.length ? 3 * starts[index + 1] : faces.length;
      for (let corner = 3 * firstFace; corner < lastCorner; corner++) {
        const vertex = faces[corner];
        if (newIndexes[vertex] < firstVertex) {
          if (3 * vertexCount === positions.length) positions = growArray(positions);
          for (let axis = 0; axis < 3; axis++) {
            positions[3 * vertexCount + axis] = vertices[3 * vertex + axis] + shift[axis];
          }
          newIndexes[vertex] = vertexCount++;
        }
        indexes[end++] = newIndexes[vertex];
      }
      const box = new THREE.Box3().setFromArray(positions.subarray(3 * firstVertex, 3 * vertexCount));
      const color = colors.subarray(4 * index, 4 * index + 4);
      parts.push({ item: items[index], color, box, firstVertex, endVertex: vertexCount, faces: indexes.subarray(start, end) });
    });
  }
  const partIndexes = new Float32Array(vertexCount);
  parts.forEach((part, index) => partIndexes.fill(index, part.firstVertex, part.endVertex));
  return { origin: new THREE.Vector3(...origin), parts, positions: positions.subarray(0, 3 * vertexCount), partIndexes };
}

function growArray(array) {
  const larger = new array.constructor(2 * array.length);
  larger.set(array);
  return larger;
}

/** Return the vertex pairs of the edges of `faces` that are open or sharper than 35 degrees. */
function findCreases(faces, positions) {
  const triangle = new THREE.Triangle();
  const unpaired = new Map();
  const creases = [];
  for (let start = 0; start < faces.length; start += 3) {
    const normal = readTriangle(triangle, faces, start, positions).getNormal(new THREE.Vector3());
    for (let corner = 0; corner < 3; corner++) {
      const [from, to] = [faces[start + corner], faces[start + ((corner + 1) % 3)]];
      const key = Math.min(from, to) * 2 ** 26 + Math.max(from, to);
      const other = unpaired.get(key);
      if (!other) unpaired.set(key, normal);
      else if (unpaired.delete(key) && normal.lengthSq() * other.lengthSq() && Math.abs(normal.dot(other)) < 0.82) {
        creases.push(from, to);
      }
    }
  }
  for (const key of unpaired.keys()) creases.push(Math.floor(key / 2 ** 26), key % 2 ** 26);
  return creases;
}

function listEdges(faces) {
  const corners = [0, 1, 1, 2, 2, 0];
  return new Uint32Array(2 * faces.length).map((_, index) => faces[3 * Math.floor(index / 6) + corners[index % 6]]);
}

function readTriangle(triangle, faces, start, positions) {
  triangle.a.fromArray(positions, 3 * faces[start]);
  triangle.b.fromArray(positions, 3 * faces[start + 1]);
  triangle.c.fromArray(positions, 3 * faces[start + 2]);
  return triangle;
}

/** Outline the largest and simplest parts: finding the creases of a whole building would take seconds. */
function addOutlines(parts, positions) {
  const getCost = (part) => part.faces.length / (part.box.min.distanceTo(part.box.max) + 1e-6);
  let faceCount = 0;
  for (const [, part] of parts.map((part) => [getCost(part), part]).sort(([a], [b]) => a - b)) {
    faceCount += part.faces.length / 3;
    part.outline = faceCount <= MAX_OUTLINED_FACES ? findCreases(part.faces, positions) : [];
  }
}

/** Return the faces of `part` that remain when the vertices within each cell of `cellSize` meters are merged. */
function simplifyFaces({ faces, box, firstVertex, endVertex }, positions, cellSize) {
  const low = box.min.toArray();
  const extents = box.getSize(new THREE.Vector3()).toArray();
  // At least two cells per axis, so that a thin pipe does not collapse to a line.
  const counts = extents.map((extent) => Math.max(Math.ceil(extent / cellSize), 2));
  if (counts[0] * counts[1] * counts[2] > 100 * faces.length) return faces;
  const scales = extents.map((extent, axis) => counts[axis] / (extent + 1e-4));
  const cellVertices = new Uint32Array(counts[0] * counts[1] * counts[2]);
  const merged = new Uint32Array(endVertex - firstVertex);
  for (let vertex = firstVertex; vertex < endVertex; vertex++) {
    let cell = 0;
    for (let axis = 0; axis < 3; axis++) {
      cell = cell * counts[axis] + (((positions[3 * vertex + axis] - low[axis]) * scales[axis]) | 0);
    }
    merged[vertex - firstVertex] = (cellVertices[cell] ||= vertex + 1) - 1;
  }
  const kept = [];
  for (let start = 0; start < faces.length; start += 3) {
    const a = merged[faces[start] - firstVertex];
    const b = merged[faces[start + 1] - firstVertex];
    const c = merged[faces[start + 2] - firstVertex];
    if (a !== b && b !== c && c !== a) kept.push(a, b, c);
  }
  return Uint32Array.from(kept);
}

/** Draw the concatenation of the index `arrays`. The buffer is reused: disposing it also unloads the vertices. */
function setIndexes(geometry, arrays) {
  const count = arrays.reduce((sum, array) => sum + array.length, 0);
  if (!(geometry.index?.count >= count)) {
    geometry.dispose();
    geometry.setIndex(new THREE.BufferAttribute(new Uint32Array(2 * count + 6), 1));
  }
  arrays.reduce((offset, array) => (geometry.index.array.set(array, offset), offset + array.length), 0);
  geometry.index.addUpdateRange(0, count);
  geometry.index.needsUpdate = true;
  geometry.setDrawRange(0, count);
}

/** An orbitable view in the element that the macro `viewer` renders. Coordinates are world coordinates, Z up. */
class Viewer {
  /** Called with the item under a click, or null, and the pointer event. */
  onPick = () => {};
  #canvas;
  #renderer;
  #controls;
  #scene = new THREE.Scene();
  #camera = new THREE.PerspectiveCamera(35);
  #mesh = mergePackets([]);
  #layers = {};
  #markers = new THREE.Points(
    new THREE.BufferGeometry(),
    new THREE.ShaderMaterial({
      ...MARKER_SHADERS,
      uniforms: { size: { value: 22 * Math.min(devicePixelRatio, 2) } },
      transparent: true,
      depthTest: false,
    }),
  );
  #partColors = { value: null };
  #clipPlanes = [];
  #drawnParts = [];
  #isFrameRequested = false;
  #needsRefit = false;
  #needsIndexes = false;
  #isSimplified = false;
  #refinementTimer;

  /** Throws if the browser has no WebGL 2. */
  constructor(element) {
    this.#canvas = element.querySelector("canvas");
    this.#renderer = new THREE.WebGLRenderer({ canvas: this.#canvas, antialias: true });
    this.#renderer.setClearColor(0xeef1f5);
    this.#markers.renderOrder = Infinity;
    this.#camera.up.set(0, 0, 1);
    this.#controls = new OrbitControls(this.#camera, this.#canvas);
    this.#controls.zoomToCursor = true;
    this.#controls.listenToKeyEvents(this.#canvas);
    this.#controls.addEventListener("change", () => this.#requestFrame());
    this.#controls.addEventListener("end", () => this.#refineAfterMovement());
    this.#controls.addEventListener("start", () => (this.#needsRefit = false));
    this.#canvas.addEventListener("webglcontextrestored", () => this.#requestFrame());
    new ResizeObserver(() => (this.#needsRefit ? this.fitView() : this.#requestFrame())).observe(this.#canvas);
    this.#listenForClicks();
    for (const button of element.querySelectorAll("[data-view]")) {
      button.addEventListener("click", () => this.fitView(button.dataset.view));
    }
  }

  /** Replace the geometry with the packets in `buffer`. Nothing is drawn until `setAppearance`. */
  setMeshes(buffer) {
    const previousOrigin = this.#mesh.origin;
    const { parts, positions, origin } = (this.#mesh = mergePackets(decodePackets(buffer)));
    for (const point of [this.#camera.position, this.#controls.target]) point.add(previousOrigin).sub(origin);
    addOutlines(parts, positions);
    this.#drawnParts = [];
    for (const layer of Object.values(this.#layers)) {
      layer.geometry.dispose();
      layer.material.dispose();
    }
    this.#partColors.value?.dispose();
    const rowCount = Math.floor(parts.length / TEXTURE_WIDTH) + 1;
    this.#partColors.value = new THREE.DataTexture(new Uint8Array(4 * TEXTURE_WIDTH * rowCount), TEXTURE_WIDTH, rowCount);
    const attributes = {
      position: new THREE.BufferAttribute(positions, 3),
      part: new THREE.BufferAttribute(this.#mesh.partIndexes, 1),
    };
    const createLayer = (...options) => this.#createLayer(attributes, ...options);
    const offset = { side: THREE.DoubleSide, polygonOffset: true, polygonOffsetFactor: 1, polygonOffsetUnits: 2 };
    const blended = { transparent: true, depthWrite: false, forceSinglePass: true };
    this.#layers = {
      opaque: createLayer(THREE.Mesh, SURFACE_COLOR, offset),
      // Through a section, the inside of a solid is visible; one flat color makes it look filled.
      cut: createLayer(THREE.Mesh, CUT_COLOR, { side: THREE.BackSide }),
      transparent: createLayer(THREE.Mesh, SURFACE_COLOR, { ...offset, ...blended }),
      outlines: createLayer(THREE.LineSegments, OUTLINE_COLOR, blended),
      // An emphasized part is drawn again over the ghosted ones, on a wireframe that keeps a thin pipe visible.
      wireframe: createLayer(THREE.LineSegments, FLAT_COLOR, blended),
      emphasized: createLayer(THREE.Mesh, SURFACE_COLOR, { ...offset, ...blended }),
    };
    Object.values(this.#layers).forEach((layer, index) => (layer.renderOrder = index));
    this.#scene.clear().add(...Object.values(this.#layers), this.#markers);
  }

  /**
   * Draw each part as `getStyle(item, ownColor)` says: `{ color: [r, g, b, a], isSolid, isFocused, isEmphasized }`,
   * or null to hide it. Each of `clipPlanes` is `[nx, ny, nz, distance]`, and keeps the side its normal points to.
   */
  setAppearance(getStyle, clipPlanes) {
    const { parts, origin } = this.#mesh;
    this.#clipPlanes = clipPlanes.map(([x, y, z, distance]) => {
      const normal = new THREE.Vector3(x, y, z);
      return new THREE.Plane(normal, normal.dot(origin) - distance);
    });
    this.#renderer.clippingPlanes = this.#clipPlanes;
    this.#drawnParts = [];
    parts.forEach((part, index) => {
      const style = (part.style = getStyle(part.item, part.color));
      const crossing = this.#clipPlanes.filter((plane) => plane.intersectsBox(part.box));
      const isClipped = (plane) => !crossing.includes(plane) && plane.distanceToPoint(part.box.min) < 0;
      if (!style?.color[3] || this.#clipPlanes.some(isClipped)) return;
      this.#partColors.value.image.data.set(style.color, 4 * index);
      this.#drawnParts.push(part);
      part.isCut = style.isSolid && crossing.length > 0;
    });
    this.#partColors.value.needsUpdate = this.#needsIndexes = true;
    this.#requestFrame();
  }

  /** Draw a ring around each of `points`. */
  setMarkers(points) {
    this.#markers.geometry.dispose();
    this.#markers.geometry = new THREE.BufferGeometry().setFromPoints(points.map((point) => this.#toLocal(point)));
    this.#requestFrame();
  }

  /** Orbit around `point`, at `distance` meters. */
  zoomToPoint(point, distance) {
    const forward = this.#camera.getWorldDirection(new THREE.Vector3());
    this.#placeCamera(this.#camera, this.#toLocal(point).addScaledVector(forward, -distance), this.#toLocal(point));
  }

  /** Look through `camera`, which has the fields of nwd_host.contract.views.Camera. */
  setCamera({ position, direction, up, projection, height, focal_distance: focalDistance }) {
    const eye = this.#toLocal(position);
    const forward = new THREE.Vector3(...direction).normalize();
    const center = this.#computeBox(this.#drawnParts).getCenter(new THREE.Vector3());
    const distance = focalDistance ?? Math.max(center.sub(eye).dot(forward), 1);
    // Orbiting keeps Z up, so a vertical view gets its heading from a slight tilt.
    if (Math.abs(forward.z) > 0.999999) forward.addScaledVector(new THREE.Vector3(...up), -1e-5 * forward.z);
    const camera =
      projection === "perspective"
        ? new THREE.PerspectiveCamera(height)
        : new THREE.OrthographicCamera(-1, 1, height / 2, -height / 2);
    this.#placeCamera(camera, eye, eye.clone().addScaledVector(forward, distance));
  }

  /** Frame what is drawn, from a direction of VIEW_DIRECTIONS. For "focus", frame the focused parts from here. */
  fitView(view = "default") {
    const focused = this.#drawnParts.filter((part) => part.style.isFocused);
    const box = this.#computeBox(view === "focus" && focused.length ? focused : this.#drawnParts);
    if (box.isEmpty()) return;
    const forward =
      view in VIEW_DIRECTIONS
        ? new THREE.Vector3(...VIEW_DIRECTIONS[view]).normalize()
        : this.#camera.getWorldDirection(new THREE.Vector3());
    const center = box.getCenter(new THREE.Vector3());
    const right = forward.clone().cross(this.#camera.up).normalize();
    const up = right.clone().cross(forward);
    const camera = new THREE.PerspectiveCamera(35);
    const slope = Math.tan(THREE.MathUtils.degToRad(camera.fov / 2)) / 1.08;
    const aspect = this.#canvas.clientWidth / this.#canvas.clientHeight || 1;
    let distance = 0.3;
    for (let index = 0; index < 8; index++) {
      const corner = new THREE.Vector3(...["x", "y", "z"].map((axis, bit) => box[(index >> bit) & 1 ? "max" : "min"][axis]));
      corner.sub(center);
      const halfHeight = Math.max(Math.abs(corner.dot(up)), Math.abs(corner.dot(right)) / aspect);
      distance = Math.max(distance, halfHeight / slope - corner.dot(forward));
    }
    this.#placeCamera(camera, center.clone().addScaledVector(forward, -distance), center);
    this.#needsRefit = view === "default";
  }

  #toLocal(point) {
    return new THREE.Vector3(...point).sub(this.#mesh.origin);
  }

  #createLayer(attributes, ObjectClass, colorCode, options) {
    const fragmentShader = `
      #include <clipping_planes_pars_fragment>
      flat varying vec4 partColor;
      varying vec3 viewPosition;
      void main() {
        #include <clipping_planes_fragment>
        ${colorCode}
      }`;
    const uniforms = { partColors: this.#partColors };
    const material = new THREE.ShaderMaterial({ vertexShader: VERTEX_SHADER, fragmentShader, uniforms, clipping: true, ...options });
    const geometry = new THREE.BufferGeometry();
    for (const [name, attribute] of Object.entries(attributes)) geometry.setAttribute(name, attribute);
    geometry.boundingSphere = new THREE.Sphere(new THREE.Vector3(), Infinity);
    return Object.assign(new ObjectClass(geometry, material), { frustumCulled: false });
  }

  /** Return the box around `parts`, cropped by the clip planes that are parallel to the axes. */
  #computeBox(parts) {
    const box = parts.reduce((union, part) => union.union(part.box), new THREE.Box3());
    for (const { normal, constant } of this.#clipPlanes) {
      for (const axis of ["x", "y", "z"]) {
        if (normal[axis] > 0.9999) box.min[axis] = Math.max(box.min[axis], -constant);
        if (normal[axis] < -0.9999) box.max[axis] = Math.min(box.max[axis], constant);
      }
    }
    return box;
  }

  /** Fill the layers. In a large model, detail that is smaller than a pixel from the current camera is omitted. */
  #updateIndexes() {
    const camera = this.#camera;
    const faceCount = this.#drawnParts.reduce((sum, part) => sum + part.faces.length / 3, 0);
    const pixelScale = 2 / camera.projectionMatrix.elements[5] / this.#canvas.clientHeight;
    const indexes = Object.fromEntries(Object.keys(this.#layers).map((name) => [name, []]));
    this.#isSimplified = faceCount > MAX_EXACT_FACES;
    for (const part of this.#drawnParts) {
      const pixelSize = pixelScale * (camera.isPerspectiveCamera ? part.box.distanceToPoint(camera.position) : 1);
      const isSimplified = this.#isSimplified && part.faces.length > 3 * MIN_SIMPLIFIED_FACES;
      const cellSize = isSimplified ? 2 ** Math.ceil(Math.log2(pixelSize)) : 0;
      if (cellSize !== part.cellSize) {
        part.drawnFaces = cellSize ? simplifyFaces(part, this.#mesh.positions, cellSize) : part.faces;
        part.cellSize = cellSize;
      }
      const isOpaque = part.style.color[3] === 255;
      if (isOpaque) indexes.opaque.push(part.drawnFaces);
      else if (part.style.isEmphasized) indexes.emphasized.unshift(part.drawnFaces);
      else indexes.transparent.push(part.drawnFaces);
      if (isOpaque && part.isCut) indexes.cut.push(part.drawnFaces);
      if (isOpaque && part.style.isEmphasized) {
        indexes.emphasized.push(part.drawnFaces);
        indexes.wireframe.push(listEdges(part.drawnFaces));
      }
      const isTiny = this.#isSimplified && part.box.min.distanceTo(part.box.max) < MIN_OUTLINED_PX * pixelSize;
      if (!isTiny) indexes.outlines.push(part.outline);
    }
    for (const [name, layer] of Object.entries(this.#layers)) setIndexes(layer.geometry, indexes[name]);
    this.#needsIndexes = false;
  }

  #refineAfterMovement() {
    clearTimeout(this.#refinementTimer);
    if (!this.#isSimplified) return;
    this.#refinementTimer = setTimeout(() => {
      this.#needsIndexes = true;
      this.#requestFrame();
    }, REFINEMENT_DELAY_MS);
  }

  #placeCamera(camera, eye, target) {
    this.#needsRefit = false;
    this.#needsIndexes = true;
    camera.up.set(0, 0, 1);
    camera.position.copy(eye);
    this.#controls.object = this.#camera = camera;
    this.#controls.target.copy(target);
    this.#controls.update();
    this.#requestFrame();
  }

  #updateProjection() {
    const camera = this.#camera;
    const aspect = this.#canvas.clientWidth / this.#canvas.clientHeight;
    const sphere = this.#computeBox(this.#drawnParts).getBoundingSphere(new THREE.Sphere());
    const distance = sphere.center.distanceTo(camera.position);
    camera.far = 1.01 * (distance + Math.abs(sphere.radius));
    if (camera.isPerspectiveCamera) {
      const pivotDistance = this.#controls.getDistance();
      camera.near = Math.max(0.99 * (distance - Math.abs(sphere.radius)), Math.min(pivotDistance / 100, 0.3), 0.005);
      camera.aspect = aspect;
    } else {
      Object.assign(camera, { near: 0, left: -camera.top * aspect, right: camera.top * aspect });
    }
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }

  #requestFrame() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    this.#canvas.setAttribute("aria-busy", true);
    requestAnimationFrame(() => {
      this.#isFrameRequested = false;
      const { clientWidth, clientHeight, width, height } = this.#canvas;
      if (!clientWidth || !clientHeight) return;
      const size = [clientWidth, clientHeight].map((length) => Math.round(length * Math.min(devicePixelRatio, 2)));
      if (size[0] !== width || size[1] !== height) this.#renderer.setSize(...size, false);
      this.#updateProjection();
      if (this.#needsIndexes) this.#updateIndexes();
      this.#renderer.setViewport(0, 0, ...size);
      this.#renderer.render(this.#scene, this.#camera);
      this.#canvas.setAttribute("aria-busy", false);
    });
  }

  #listenForClicks() {
    let press = null;
    const cancelIfMoved = ({ x, y }) => {
      if (press && Math.hypot(x - press.x, y - press.y) > CLICK_TOLERANCE_PX) press = null;
    };
    this.#canvas.addEventListener("pointerdown", (event) => (press = event.isPrimary && !event.button ? event : null));
    this.#canvas.addEventListener("pointermove", cancelIfMoved);
    this.#canvas.addEventListener("pointerup", (event) => {
      cancelIfMoved(event);
      if (press) this.onPick(this.#findHit(event)?.item ?? null, event);
      press = null;
    });
    this.#canvas.addEventListener("dblclick", (event) => {
      const hit = this.#findHit(event);
      if (hit) this.#placeCamera(this.#camera, this.#camera.position.clone().lerp(hit.point, 0.5), hit.point);
    });
  }

  /** Return the nearest item under `event`. A ghosted item is hit only if there is no other. */
  #findHit({ x, y }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const raycaster = new THREE.Raycaster();
    this.#updateProjection();
    raycaster.setFromCamera(new THREE.Vector2((2 * (x - left)) / width - 1, 1 - (2 * (y - top)) / height), this.#camera);
    const { ray } = raycaster;
    const [triangle, point] = [new THREE.Triangle(), new THREE.Vector3()];
    let nearest = null;
    for (const { box, faces, item, style } of this.#drawnParts) {
      if (!ray.intersectsBox(box)) continue;
      for (let start = 0; start < faces.length; start += 3) {
        const { a, b, c } = readTriangle(triangle, faces, start, this.#mesh.positions);
        if (!ray.intersectTriangle(a, b, c, false, point)) continue;
        if (this.#clipPlanes.some((plane) => plane.distanceToPoint(point) < 0)) continue;
        // A cut face is drawn in front of a coincident surface, so it must be hit first too.
        const bias = style.isSolid && !triangle.isFrontFacing(ray.direction) && this.#clipPlanes.length ? -1e-4 : 0;
        const rank = point.distanceTo(ray.origin) + bias + (style.color[3] < MIN_PICKABLE_OPACITY ? 1e7 : 0);
        if (!nearest || rank < nearest.rank) nearest = { item, rank, point: point.clone() };
      }
    }
    return nearest;
  }
}

/** Show `title` and `details` for each of `entries` in the list `element`, as text. */
function listItems(element, entries) {
  const createElement = (tag, textContent, className = "") =>
    Object.assign(document.createElement(tag), { textContent, className });
  element.replaceChildren(
    ...entries.flatMap(({ title, details }) => [
      createElement("dt", title),
      createElement("dd", details.filter(Boolean).join(" · "), "small faint"),
    ]),
  );
  element.hidden = !entries.length;
}

/** Return a viewer in `element`, or null after saying why there can be none. */
function createViewer(element) {
  try {
    return new Viewer(element);
  } catch {
    element.querySelector(".notice").textContent = "The 3D view needs WebGL 2, which this browser does not provide.";
    return null;
  }
}
