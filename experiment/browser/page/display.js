/**
 * The window and the screen in device pixels, at any browser zoom.
 * Firefox scales `screen` and `devicePixelRatio` with the zoom, Chromium only `devicePixelRatio`, and Safari neither.
 */

const ZOOM_STEPS = [5, 4, 3, 2.5, 2, 1.75, 1.5, 1.25, 1.15, 1.1, 1, 0.9, 0.85, 0.8, 0.75, 2 / 3, 0.5, 1 / 3, 0.3, 0.25];
const SMALLEST_SCREEN_CSS_PX = 480;
// As a share of the window.
const WIDEST_PANEL = 0.22;
const isFirefox = "mozInnerScreenX" in window;

const ratioOmitsZoom = () => navigator.vendor.startsWith("Apple") && Number.isInteger(devicePixelRatio);

/**
 * Systems scale a screen in steps of 25%.
 * @param {number} ratio
 */
const isUsualScaling = (ratio) => ratio > 0.99 && Math.abs(4 * ratio - Math.round(4 * ratio)) < 0.02;

/** The zoom that `screen` leaves out. In full screen it is exact. In a window, a side panel can look like zoom. */
function unreportedZoom() {
  const measured = Math.min(outerWidth / innerWidth, outerHeight / innerHeight);
  if (isFirefox || !(measured > 0)) return 1;
  const possible = ZOOM_STEPS.filter((step) => step < 1.01 * measured);
  const matching = measured < 1.025 * possible[0] ? possible[0] : undefined;
  if (ratioOmitsZoom()) return matching ?? (document.fullscreenElement ? measured : 1);
  const usual = possible.find((step) => isUsualScaling(devicePixelRatio / step));
  const mayHaveAPanel = !document.fullscreenElement && (usual ?? 0) > (1 - WIDEST_PANEL) * measured;
  if (matching && !mayHaveAPanel && !isUsualScaling(devicePixelRatio)) return matching;
  return usual ?? 1;
}

/** Device pixels in one CSS pixel. */
export const pixelRatio = () => devicePixelRatio * (ratioOmitsZoom() ? unreportedZoom() : 1);

/** Device pixels in one CSS pixel, if the page were not zoomed. */
export const screenRatio = () => pixelRatio() / unreportedZoom();

export function windowPx() {
  // Unlike innerWidth, these are not rounded.
  const { width, height } = document.body.getBoundingClientRect();
  return [width, height].map((side) => Math.round(side * pixelRatio()));
}

export function screenPx() {
  const inWindow = windowPx();
  return [screen.width, screen.height].map((side, index) => {
    const estimate = Math.round(side * screenRatio());
    return Math.abs(estimate - inWindow[index]) <= 2 ? inWindow[index] : estimate;
  });
}

/** A pinch on a trackpad magnifies the page without any change of its layout. */
export const isMagnified = () => (visualViewport?.scale ?? 1) > 1.01;

export function isPhoneOrTablet() {
  const isTouchOnly = matchMedia("(pointer: coarse)").matches && !matchMedia("(any-pointer: fine)").matches;
  return isTouchOnly || (!isFirefox && Math.min(screen.width, screen.height) < SMALLEST_SCREEN_CSS_PX);
}

/** It changes with the zoom, the window's size and the screen, and is quick enough to read in every frame. */
export function displayState() {
  const place = document.fullscreenElement ? screenX : 0;
  return String([devicePixelRatio, innerWidth, innerHeight, screen.width, screen.height, place, isMagnified()]);
}
