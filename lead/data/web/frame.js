// When the page is drawn. Anything that changes asks for a frame, and a frame describes the whole page again.

/** @type {(() => void)[]} */
const steps = [];
let isDue = false,
  wakeAt = Infinity,
  timer = 0;

/** Adds a step to every frame. Steps run in the reverse order of their adding. @param {() => void} step */
export const onFrame = (step) => steps.unshift(step);

export function redraw() {
  if (isDue) return;
  isDue = true;
  // An animation frame would never come in a hidden tab, which must still notify.
  queueMicrotask(() => {
    isDue = false;
    clearTimeout(timer);
    wakeAt = Infinity;
    steps.forEach((step) => step());
  });
}

/** Asks for a frame after this many milliseconds. Each frame must ask anew. @param {number} delay */
export function redrawIn(delay) {
  if (performance.now() + delay >= wakeAt) return;
  wakeAt = performance.now() + delay;
  clearTimeout(timer);
  timer = setTimeout(redraw, delay);
}

/**
 * Returns a number that rises once in each period, and has a visible page drawn then.
 * @param {number} period
 */
export function every(period) {
  if (!document.hidden) redrawIn(period - (Date.now() % period) + 1);
  return Math.floor(Date.now() / period);
}

document.addEventListener('visibilitychange', redraw);
