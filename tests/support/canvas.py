"""What the 3D view of a browser page shows."""

import io
import shutil

import numpy as np
import PIL.Image

BROWSER_OPTIONS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
COLOR_TESTS = {
    "red": lambda red, green, blue: (red > 100) & (green < 30) & (blue < 30),
    "green": lambda red, green, blue: (red < 30) & (green > 100) & (blue < 30),
    "blue": lambda red, green, blue: (blue > red + 40) & (blue > green + 15) & (green > red),
    "orange": lambda red, green, blue: (red > green + 20) & (green > blue + 20),
    "magenta": lambda red, green, blue: (red > 100) & (green < 30) & (blue > 70),
}


def find_browser():
    return shutil.which("chromium") or shutil.which("google-chrome")


def find_pixels(page, color):
    """Return the page coordinates (x, y) of the canvas's pixels in any shade of `color`, a key of COLOR_TESTS."""
    box = page.wait_for_selector("canvas[aria-busy=false]").bounding_box()
    pixels = np.array(PIL.Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"), int)
    is_match = COLOR_TESTS[color](*pixels.transpose(2, 0, 1))
    # Text is antialiased with colored fringes, which are thinner than this.
    for axis in (0, 1):
        is_match &= np.roll(is_match, 1, axis) & np.roll(is_match, -1, axis)
    return np.argwhere(is_match)[:, ::-1] + (box["x"], box["y"])


def click_color(page, color):
    """Click, or tap on a touch screen, the middle of the area that has `color`."""
    pixels = find_pixels(page, color)
    x, y = pixels[np.linalg.norm(pixels - np.median(pixels, axis=0), axis=1).argmin()].tolist()
    (page.touchscreen.tap if page.evaluate("navigator.maxTouchPoints") else page.mouse.click)(x, y)


def drag_canvas(page, distance_px):
    box = page.locator("canvas").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + distance_px, y)
    page.mouse.up()


def has_horizontal_scroll(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]
