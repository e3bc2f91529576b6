"""Reads a host's actual visibility and overrides, and analyzes rendered images."""

import io
import json

import numpy as np
import PIL.Image

SMALL_IMAGE = {"width": 240, "height": 160}
ORANGE, BLUE = (213, 94, 0), (0, 114, 178)


def find_type_handle(agent, kind):
    return agent.call("find_items", filters=[{"property": "type", "operator": "equals", "value": kind}])["handle"]


def _read_project_section(host, name):
    """Return the section `name` of the IFC host's project file, and the item names by GlobalId."""
    path = host.home / "appearance.nwdproj"
    host.agent.call("save_file", path=str(path), overwrite=True)
    names = {row["guid"]: row["name"] for row in host.agent.fetch_rows("get_model_tree", max_depth=9, max_items=1000)}
    return json.loads(path.read_bytes())["sections"].get(name, {}), names


def read_hidden_names(host):
    """Return the names of the nodes with a hidden flag. An IFC file's root has no name here."""
    if host.standin:
        return set(host.standin.run_command("document")["hidden"])
    section, names = _read_project_section(host, "visibility")
    return {names.get(guid) for _, guid, _ in section.get("hidden", ())}


def read_overrides(host):
    """Return each item's override by name, as `#RRGGBB 50%` with a dash for a value that is not overridden."""
    if host.standin:
        return host.standin.run_command("colours")
    section, names = _read_project_section(host, "appearance")
    overrides = {}
    for (color, transparency), items in section.get("painted", ()):
        text = f"#{bytes(color).hex().upper()}" if color else "-"
        text += " -" if transparency is None else f" {round(transparency * 100)}%"
        overrides |= {names[guid]: text for _, guid, _ in items}
    return overrides


def decode_pixels(png):
    return np.asarray(PIL.Image.open(io.BytesIO(png)).convert("RGB")).astype(float)


def capture_pixels(agent, **arguments):
    response = agent.request("capture_image", **SMALL_IMAGE | arguments)
    assert not response.is_error, response.text
    return decode_pixels(response.png)


def compute_hue_mask(image, color):
    """Return the mask of the pixels of `image` with the hue of `color`, at any shading or gray overlay."""
    chroma, expected = image - image.mean(axis=-1, keepdims=True), np.subtract(color, np.mean(color))
    saturation = np.linalg.norm(chroma, axis=-1)
    return (saturation > 25) & (chroma @ expected > 0.99 * saturation * np.linalg.norm(expected))


def compute_foreground_mask(image):
    return image.min(axis=-1) < 250
